//! Chooses the worksheet to read, unless that would leave the records of another behind.

use std::collections::HashSet;

use super::fault::{Code, FileFault};
use super::head::{Head, HeadRow, folded, listed};
use super::reader::Reader;
use super::rows::{Container, Source};

/// `heads` has the best fit first.
pub(super) fn choose(reader: &Reader, source: &Source, mut heads: Vec<Head>) -> Result<Head, FileFault> {
    let best = &heads[0];
    let filled = || heads.iter().enumerate().filter(|(_, head)| !head.rows.is_empty());
    let mut rivals: Vec<_> = filled().filter(|(_, head)| could_be_loaded(reader, head, best)).collect();
    if rivals.is_empty() && reader.types[0].fields.is_empty() {
        // Nothing tells whether the empty table or another sheet is meant.
        rivals.extend(filled().next().into_iter().flat_map(|other| [(0, best), other]));
    }
    let chosen = match rivals[..] {
        [] => 0,
        [(only, _)] => only,
        _ => {
            let names = listed(rivals.iter().map(|(_, head)| name(head)));
            let message = format!("the sheets {names} could each be the table; set `sheet` to the one to read");
            return Err(Code::AmbiguousLayout.in_file(message));
        }
    };
    // Such formulas can also make a sheet of records look empty.
    for (index, head) in heads.iter().enumerate() {
        let is_blank = head.header.is_none() && head.rows.is_empty();
        if index == chosen || is_blank || could_be_loaded(reader, head, best) {
            source.refuse_unsaved_formulas(name(head))?;
        }
    }
    Ok(heads.swap_remove(chosen))
}

fn could_be_loaded(reader: &Reader, head: &Head, best: &Head) -> bool {
    match (&head.header, &best.header) {
        (Some(header), _) if reader.types.len() == 1 && !reader.types[0].fields.is_empty() => {
            header.could_be_header(reader)
        }
        (Some(header), Some(best)) => {
            let (own, other) = (titles(header), titles(best));
            own.is_subset(&other) || other.is_subset(&own)
        }
        _ => head.rows.iter().any(|row| best.rows.iter().any(|other| other.width() == row.width())),
    }
}

fn titles(header: &HeadRow) -> HashSet<String> {
    header.cells.iter().filter(|cell| !cell.is_empty()).map(|cell| folded(cell)).collect()
}

fn name(head: &Head) -> &str {
    if let Container::Sheet(name) = &head.container { name } else { "" }
}

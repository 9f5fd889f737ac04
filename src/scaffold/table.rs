//! A sample's layout and columns. The sample is streamed, so its size does not matter.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};

use super::column::{Guess, Tally};
use super::naming;
use crate::format::{Code, ReadError, Reader, Sample, SampleCell, Settings};
use crate::manifest::{Format, FormatType, listed};
use crate::value::{FieldType, excerpt};

/// What the user says about a sample.
#[derive(Default)]
pub struct Hints {
    pub encoding: Option<String>,
    pub delimiter: Option<String>,
    pub sheet: Option<String>,
}

pub(super) struct Table {
    /// Of its pool.
    pub name: String,
    pub extension: String,
    pub encoding: Option<String>,
    /// A workbook has none.
    pub delimiter: Option<String>,
    /// The one that is read comes first.
    pub sheets: Vec<String>,
    pub has_header: bool,
    pub columns: Vec<Column>,
    /// The position of a column that looks like a key.
    pub key: Option<usize>,
}

pub(super) struct Column {
    pub title: String,
    /// `None` if its title is empty or repeated, so that no field can name it.
    pub name: Option<String>,
    pub guess: Guess,
    pub has_gaps: bool,
}

impl Table {
    pub fn study(path: &Path, file_name: &str, hints: &Hints) -> Result<Self> {
        ensure!(path.metadata()?.is_file(), "it is not a file");
        let sample = Sample::open(&reader(file_name, hints)?, File::open(path)?, file_name).map_err(with_flag)?;
        let mut tallies: Vec<_> = std::iter::repeat_with(Tally::new).take(sample.width()).collect();
        let note = |line, cells: &[SampleCell]| {
            tallies.iter_mut().zip(cells).for_each(|(tally, cell)| tally.note(*cell, line));
        };
        sample.each_row(note).map_err(with_flag)?;

        let numbered = || (1..=sample.width()).map(|number| format!("column{number}")).collect();
        let titles = sample.titles().map_or_else(numbered, <[String]>::to_vec);
        let column = |((title, name), tally): ((&String, Option<String>), &Tally)| Column {
            title: title.clone(),
            guess: if name.is_some() { tally.guess(title) } else { Guess::default() },
            has_gaps: tally.has_gaps,
            name,
        };
        let columns: Vec<_> = titles.iter().zip(names(&titles)).zip(&tallies).map(column).collect();
        ensure!(columns.iter().any(|column| column.name.is_some()), "no column has a title of its own");
        let could_be_key = |position: &usize| {
            let Column { name, guess, title, .. } = &columns[*position];
            let is_name_like = matches!(guess.field_type, FieldType::Text | FieldType::Integer) && !guess.is_open;
            name.is_some()
                && is_name_like
                && tallies[*position].is_distinct()
                && (*position == 0 || naming::says_code(title))
        };
        Ok(Self {
            name: naming::pool_name(file_name),
            extension: file_name.rsplit('.').next().unwrap_or_default().to_owned(),
            encoding: hints.encoding.clone(),
            delimiter: sample.delimiter().map(str::to_owned),
            sheets: sample.sheets(),
            has_header: sample.titles().is_some(),
            key: (0..columns.len()).filter(could_be_key).min_by_key(|at| !naming::says_code(&columns[*at].title)),
            columns,
        })
    }

    /// The one that all of its columns agree on.
    pub fn decimal_mark(&self) -> Option<char> {
        let mut marks = self.columns.iter().filter_map(|column| column.guess.decimal_mark);
        marks.next().filter(|first| marks.all(|other| other == *first))
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let [read, others @ ..] = &self.sheets[..]
            && !others.is_empty()
        {
            notes.push(format!("the sheet `{read}` was read; `--sheet` chooses {}", listed(others, "or")));
        }
        if !self.has_header {
            notes.push("the sample's first row holds values and no titles, so its columns are numbered".to_owned());
        }
        for Column { title, guess, .. } in self.columns.iter().filter(|column| column.guess.is_open) {
            notes.push(format!("`{}` stays TEXT: {}", excerpt(title), guess.remark.as_deref().unwrap_or_default()));
        }
        notes
    }
}

fn reader(file_name: &str, hints: &Hints) -> Result<Reader> {
    let new = |settings: &Settings| Reader::new(settings).map_err(|all| anyhow!("{}; {}", all[0].message, all[0].help));
    let format_type = new(&Settings::default())?.type_of(file_name);
    match format_type {
        FormatType::Xlsx if hints.encoding.is_some() || hints.delimiter.is_some() => {
            bail!("a workbook has no `--encoding` or `--delimiter`")
        }
        FormatType::Delimited if hints.sheet.is_some() => bail!("only a workbook has a `--sheet`"),
        FormatType::Jsonl => bail!("it is JSON lines, and a sample is delimited text or a workbook"),
        _ => {}
    }
    ensure!(hints.delimiter.as_deref() != Some(""), "`--delimiter` is empty");
    let format =
        Format { format_type, sheet: hints.sheet.clone(), delimiter: hints.delimiter.clone(), ..Format::default() };
    new(&Settings { format: Some(&format), encoding: hints.encoding.as_deref(), ..Settings::default() })
}

/// The reader names a manifest's key, and there is no manifest yet.
fn with_flag(error: ReadError) -> anyhow::Error {
    let flag = match &error {
        ReadError::Fault(fault) if fault.code == Code::BadEncoding => "`--encoding`, as in `--encoding windows-1252`",
        ReadError::Fault(fault) if fault.code == Code::AmbiguousLayout => "`--delimiter` or `--sheet`",
        _ => return error.into(),
    };
    anyhow!("{error}\n`init` takes that as {flag}")
}

fn names(titles: &[String]) -> Vec<Option<String>> {
    let mut counts = HashMap::<_, usize>::new();
    for title in titles {
        *counts.entry(title).or_default() += 1;
    }
    let mut taken: HashSet<_> = titles.iter().cloned().collect();
    let name = |(position, title): (usize, &String)| {
        let wanted = naming::field_name(title).unwrap_or_else(|| format!("column{}", position + 1));
        let mut numbered = (1..).map(|number| if number == 1 { wanted.clone() } else { format!("{wanted}{number}") });
        (!title.is_empty() && counts[title] == 1)
            .then(|| numbered.find(|name| name == title || taken.insert(name.clone())))?
    };
    titles.iter().enumerate().map(name).collect()
}

//! Writes a load's rejected records to the error folder as their source had them, with the reasons beside them.

use std::ffi::OsStr;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::disk::{self, Failing};
use super::{Loader, Result};
use crate::format::{Checked, RejectsWriter};
use crate::store::{self, LoadKind, Reject, Store};

/// Stands in the name of a rejects file, before its load's id.
const MARK: &str = ".rejected-";

/// Whether `name` is that of the rejects file of one of this parser's loads.
pub fn is_rejects_file(store: &Store, parser: &str, name: &OsStr) -> Result<bool> {
    let text = name.to_string_lossy();
    for id in text.split(MARK).skip(1).filter_map(|rest| rest.split('.').next()?.parse().ok()) {
        let load = match store.read(|db| db.load(id)) {
            Err(store::Error::NotFound(_)) => continue,
            other => other?,
        };
        let own = load.file_name.as_ref().map(|file| disk::marked(file.as_ref(), &format!("{MARK}{id}"), ""));
        if load.kind == LoadKind::Parser && load.source == parser && load.rejected > 0 && own.as_deref() == Some(name) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn write(loader: &Loader, checked: &Checked, folder: &Path) -> Result<()> {
    let load = loader.store.read(|db| db.held_load(loader.load.ticket()))?;
    if load.rejected == 0 {
        return Ok(());
    }
    let hidden = folder.join(format!(".load-{}-{}.part", load.id, load.created_at.0));
    let (name, mark) = (OsStr::new(&loader.input.header.file_name), format!("{MARK}{}", load.id));
    let each = |take: &mut dyn FnMut(&Reject) -> io::Result<()>| {
        let mut after = 0;
        while let Some((end, rejects)) = loader.store.read(|db| db.rejects_of_slice(load.id, after))? {
            rejects.iter().try_for_each(&mut *take).failing("write", &hidden)?;
            after = end;
        }
        Ok::<_, super::Error>(())
    };
    // A record that belongs to a batch or a group cannot be dropped on its own.
    if !loader.recipe.reader.is_strict() {
        disk::write_once(&hidden, &disk::marked(name, &mark, ""), |file| {
            let mut records = RejectsWriter::new(checked, BufWriter::new(file)).failing("write", &hidden)?;
            each(&mut |reject| records.write(&reject.text.0))?;
            records.finish().map(drop).failing("write", &hidden)
        })?;
        crate::crash::point("load.rejects-written");
    }
    disk::write_once(&hidden, &disk::marked(name, &mark, disk::REASON), |file| {
        let mut reasons = BufWriter::new(file);
        each(&mut |reject| writeln!(reasons, "{}", fault(reject)))?;
        reasons.flush().failing("write", &hidden)
    })
}

fn fault(Reject { line, code, message, text, .. }: &Reject) -> serde_json::Value {
    let text = text.0.trim_end_matches(['\r', '\n']);
    serde_json::json!({"type": "RecordParserException", "msg": message, "msgCode": code, "errorRecords": text, "line": line})
}

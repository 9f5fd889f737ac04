//! Writes the file that a script is given.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Run;
use crate::load::disk::Failing;
use crate::load::{Error, Result, script_input};
use crate::manifest::{InputData, InputSource};

pub(super) struct Written {
    pub path: PathBuf,
    /// Where the pool's items that it holds end.
    pub last_note: Option<i64>,
}

/// Only its owner can read it.
pub(super) fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(true).mode(0o600).open(path)
}

pub(super) fn write(run: &Run, folder: &Path) -> Result<Written> {
    let (datasource, store) = (run.datasource, &run.shift.store);
    let source = datasource.spec.input().and_then(|input| input.file.as_ref()).filter(|_| run.load.upstream.is_none());
    // Libraries go by the extension.
    let extension = source.map_or(Some("csv".as_ref()), |file| file.extension()).unwrap_or_default();
    let path = folder.join("input").with_extension(extension);
    let (mut file, mut last_note) = (create_private(&path).failing("write", &path)?, None);
    match (run.load.upstream, &datasource.spec.input_data) {
        (Some(upstream), _) => {
            if !store.read_stream(upstream, &datasource.name, |bytes| file.write_all(bytes).failing("write", &path))? {
                return Err(Error::Disk(format!("the input that load {upstream} saved is not in the store")));
            }
        }
        (None, InputData::Text(text)) => file.write_all(text.as_bytes()).failing("write", &path)?,
        (None, InputData::From(InputSource { file: Some(source), .. })) => {
            let source = datasource.folder.join(source);
            File::open(&source).and_then(|mut source| io::copy(&mut source, &mut file)).failing("copy", &source)?;
        }
        (None, InputData::From(InputSource { fields, .. })) => last_note = Some(write_items(run, fields, file, &path)?),
    }
    Ok(Written { path, last_note })
}

fn write_items(run: &Run, fields: &[String], file: File, path: &Path) -> Result<i64> {
    let mut table = script_input(file, fields).failing("write", path)?;
    let last_note = run.shift.store.read(|db| {
        Ok(db.pass_items(run.datasource, |mut values| {
            let cells = fields.iter().map(|name| match values.get_mut(name).map(Value::take) {
                None | Some(Value::Null) => String::new(),
                Some(Value::String(text)) => text,
                Some(other) => other.to_string(),
            });
            table.write_record(cells).map_err(crate::format::csv_io_error).failing("write", path)
        }))
    })??;
    table.flush().failing("write", path).map(|()| last_note)
}

//! The variables that a process is given, and the secrets among them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Variables in the form in which the system takes them, `NAME=value` and a NUL, so that a start copies none.
#[derive(Clone, Default)]
pub struct Environment {
    entries: Vec<Arc<[u8]>>,
}

impl Environment {
    /// This process's variables, but for `withheld` and `NIGHTDESK_STORE`.
    pub fn inherit(withheld: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let entries = std::env::vars_os().map(|(name, value)| entry(&name, &value)).collect();
        let mut environment = Self { entries };
        environment.remove("NIGHTDESK_STORE");
        withheld.into_iter().for_each(|name| environment.remove(name));
        environment
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.remove(&name);
        self.entries.push(entry(name.as_ref(), value.as_ref()));
        self
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) {
        self.entries.retain(|entry| value_of(entry, name.as_ref()).is_none());
    }

    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.entries.iter().find_map(|entry| value_of(entry, name.as_ref()))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &[u8]> {
        self.entries.iter().map(|entry| &**entry)
    }
}

/// Shows no values, as some are secrets.
impl std::fmt::Debug for Environment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Environment").finish_non_exhaustive()
    }
}

fn entry(name: &OsStr, value: &OsStr) -> Arc<[u8]> {
    [name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat().into()
}

fn value_of<'e>(entry: &'e [u8], name: &OsStr) -> Option<&'e OsStr> {
    Some(OsStr::from_bytes(entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?.strip_suffix(b"\0")?))
}

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("the secret's variable `{0}` is not set, or is not UTF-8; set it in the environment of `nightdesk run`")]
    Variable(String),
    #[error("cannot read the secret's file `{}`: {cause}; correct `fromFile` or the file", path.display())]
    File { path: PathBuf, cause: std::io::Error },
}

pub fn secret_from_env(name: &str) -> Result<String, SecretError> {
    std::env::var(name).map_err(|_| SecretError::Variable(name.to_owned()))
}

/// A byte-order mark and a last line end are the editor's, not the secret's.
pub fn secret_from_file(path: &Path) -> Result<String, SecretError> {
    let text = std::fs::read_to_string(path).map_err(|cause| SecretError::File { path: path.to_owned(), cause })?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}

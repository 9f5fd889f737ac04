//! Seals secrets under a key that is never in the database, so that a dump or a backup gives none away.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};

use super::new_file::NewFile;
use super::{Error, Location, Result};

/// The variables that give the key, or the file that holds it. No bot gets them.
pub const KEY_VARIABLES: [&str; 2] = ["NIGHTDESK_CREDENTIAL_KEY", "NIGHTDESK_CREDENTIAL_KEY_FILE"];
const KEY_FILE: &str = "credential.key";
const NONCE: usize = 24;

pub(super) struct Cipher {
    cipher: XChaCha20Poly1305,
    /// Where its key came from.
    source: String,
}

pub(super) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| Error::Broken(format!("no randomness for a secret: {error}")))?;
    Ok(bytes)
}

/// Another process may be first, and then its key counts.
fn create_key_file(folder: &Path, key: &[u8]) -> std::io::Result<()> {
    let path = folder.join(KEY_FILE);
    let mut file = NewFile::begin(&path)?;
    writeln!(file.hidden, "{}", hex::encode(key))?;
    file.finish().or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

impl Cipher {
    /// `is_first` says that nothing is sealed yet, so that a store in a folder may make itself a key.
    pub fn of(location: &Location, is_first: bool) -> Result<Self> {
        let [given, file] = KEY_VARIABLES.map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        let [variable, file_variable] = KEY_VARIABLES;
        let path = match (given, file, location) {
            (Some(key), ..) => return Self::new(&key, variable.into()),
            (_, Some(file), _) => PathBuf::from(file),
            (.., Location::Folder(folder)) => {
                if is_first && !folder.join(KEY_FILE).exists() {
                    create_key_file(folder, &random::<32>()?).map_err(|error| {
                        Error::Unavailable(format!("cannot create `{KEY_FILE}` in `{}`: {error}", folder.display()))
                    })?;
                }
                folder.join(KEY_FILE)
            }
            (.., Location::Postgres(_)) => {
                return Err(Error::Conflict(format!(
                    "this runner has no key for unmanaged credentials; give every runner the same one in `{variable}` \
                     or `{file_variable}` (`openssl rand -hex 32` makes a new one)"
                )));
            }
        };
        let key = std::fs::read_to_string(&path).map_err(|error| {
            let path = path.display();
            Error::Conflict(format!(
                "cannot read the credential key `{path}`: {error}; restore it, or set `{variable}`"
            ))
        })?;
        Self::new(&key, path.display().to_string())
    }

    fn new(key: &str, source: String) -> Result<Self> {
        let Some(cipher) = hex::decode(key.trim()).ok().and_then(|key| XChaCha20Poly1305::new_from_slice(&key).ok())
        else {
            return Err(Error::Conflict(format!(
                "the credential key in `{source}` is not 64 hexadecimal digits; `openssl rand -hex 32` makes one"
            )));
        };
        Ok(Self { cipher, source })
    }

    /// What is sealed for one `place` does not open in another.
    pub fn seal(&self, place: &str, secret: &str) -> Result<Vec<u8>> {
        let nonce = random::<NONCE>()?;
        let sealed =
            self.cipher.encrypt(&XNonce::from(nonce), Payload { msg: secret.as_bytes(), aad: place.as_bytes() });
        Ok([&nonce[..], &sealed.map_err(|_| Error::Broken("a secret cannot be encrypted".into()))?].concat())
    }

    pub fn open(&self, place: &str, sealed: &[u8]) -> Result<String> {
        let opened = sealed.split_first_chunk::<NONCE>().and_then(|(nonce, msg)| {
            self.cipher.decrypt(&XNonce::from(*nonce), Payload { msg, aad: place.as_bytes() }).ok()
        });
        opened.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| {
            Error::Conflict(format!(
                "the credential key in `{}` is not the one that this store's credentials were encrypted with; \
                 give every runner that one",
                self.source
            ))
        })
    }
}

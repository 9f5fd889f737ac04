//! Files and folders, changed so that a power cut loses nothing and no file is ever overwritten.
//!
//! Each function can be called again after a crash at any point in it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::{Error, Result, digest};
use crate::manifest::OutputFormat;

/// Follows a file's name in the name of the file that says what is wrong with it.
pub const REASON: &str = ".error.json";
/// In bytes, on the common file systems.
const LONGEST_NAME: usize = 255;
const LONGEST_EXTENSION: usize = 32;

/// Words the failure of a file operation for users.
pub trait Failing<T> {
    fn failing(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> Failing<T> for io::Result<T> {
    fn failing(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let why = match error.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "its disk is full; free some space".to_owned(),
                ErrorKind::PermissionDenied => {
                    "permission is denied; check its owner and mode, and its folder's".to_owned()
                }
                ErrorKind::ReadOnlyFilesystem => "its file system is read-only".to_owned(),
                ErrorKind::NotFound => "it does not exist".to_owned(),
                ErrorKind::NotADirectory => "a file stands where a folder should be".to_owned(),
                _ => error.to_string(),
            };
            Error::Disk(format!("cannot {verb} `{}`: {why}", path.display()))
        })
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn exists(path: &Path) -> Result<bool> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(false),
        other => other.map(|_| true).failing("look for", path),
    }
}

/// A file only counts as gone while its folder is there. Otherwise it may be on a share that will come back.
pub fn require_folder(folder: &Path) -> Result<()> {
    let advice = "mount it or put it back or, if it is gone for good, create it";
    folder
        .is_dir()
        .then_some(())
        .ok_or_else(|| Error::Disk(format!("the folder `{}` has gone; {advice}", folder.display())))
}

pub fn sync_folder(folder: &Path) -> Result<()> {
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // Some network file systems sync folders by themselves, and refuse to be asked.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => Ok(()),
        other => other.failing("sync", folder),
    }
}

/// Makes a folder and its parents, if they are not there.
pub fn make_folder(folder: &Path) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    folder.parent().map_or(Ok(()), make_folder)?;
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && folder.is_dir() => Ok(()),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(ErrorKind::NotADirectory.into()),
        other => other,
    }
    .failing("create", folder)?;
    sync_folder(folder_of(folder))
}

/// Opens a hidden file anew, and makes its folder if need be.
pub fn create(path: &Path) -> Result<File> {
    let open = || File::options().read(true).write(true).create_new(true).open(path);
    open().or_else(|_| {
        make_folder(folder_of(path))?;
        remove(path)?;
        open().failing("write", path)
    })
}

/// Removes a file for good, if it is there.
pub fn remove_synced(path: &Path) -> Result<()> {
    remove(path).and_then(|()| sync_folder(folder_of(path)))
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.failing("remove", path),
    }
}

/// `<source>-<load>-<n>.xml`
pub fn output_name(source: &str, load: i64, number: i64, format: OutputFormat) -> String {
    format!("{source}-{load}-{number}.{}", format.to_string().to_lowercase())
}

/// `name` with `mark` before its extension and `tail` after it, shortened to fit a file system if need be.
pub fn marked(name: &OsStr, mark: &str, tail: &str) -> OsString {
    let name = name.as_bytes();
    let dot = memchr::memrchr(b'.', name).filter(|dot| *dot > 0 && name.len() - dot <= LONGEST_EXTENSION);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let room = LONGEST_NAME - mark.len() - extension.len() - tail.len();
    let length = std::str::from_utf8(stem).map_or(room.min(stem.len()), |stem| stem.floor_char_boundary(room));
    OsString::from_vec([&stem[..length], mark.as_bytes(), extension, tail.as_bytes()].concat())
}

/// `a.csv`, then `a.2.csv`, `a.3.csv` and so on.
fn variants(name: &OsStr) -> impl Iterator<Item = OsString> {
    (1..u64::MAX).map(move |count| marked(name, &if count == 1 { String::new() } else { format!(".{count}") }, ""))
}

/// A name like `name` that nothing in `folder` has now, with or without `REASON` after it. `mark` sets it apart without a
/// search through its namesakes.
pub fn free_name(folder: &Path, name: &OsStr, mark: &str) -> Result<OsString> {
    let set_apart = marked(name, mark, "");
    for name in std::iter::once(name.to_owned()).chain(variants(&set_apart)) {
        if !exists(&folder.join(&name))? && !exists(&folder.join(marked(&name, "", REASON)))? {
            return Ok(name);
        }
    }
    unreachable!("a folder cannot hold every name")
}

fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // Network file systems lack the flag.
        Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP) if fs::symlink_metadata(to).is_ok() => {
            Err(Errno::EXIST.into())
        }
        Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP) => fs::rename(from, to),
        other => Ok(other?),
    }
}

/// Gives a hidden file `name`, or one like it if that is taken. The caller syncs the folder.
pub fn reveal(hidden: &Path, name: &OsStr) -> Result<()> {
    for name in variants(name) {
        match rename_new(hidden, &hidden.with_file_name(name)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && exists(hidden)? => {}
            // It has been shown already. Were its folder gone, it might be in there still.
            Err(_) if !exists(hidden)? => {
                return fs::read_dir(folder_of(hidden)).map(drop).failing("use", folder_of(hidden));
            }
            other => return other.failing("rename", hidden),
        }
    }
    Ok(())
}

/// Writes a file whole, by way of `hidden`. One that an earlier try wrote is not written twice.
pub fn write_once(hidden: &Path, name: &OsStr, write: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    let file = create(hidden)?;
    write(&file)?;
    file.sync_all().failing("write", hidden)?;
    let namesakes = variants(name).map(|name| hidden.with_file_name(name));
    if namesakes.take_while(|path| path.exists()).any(|path| have_same_content(hidden, &path)) {
        remove(hidden)?;
    } else {
        reveal(hidden, name)?;
    }
    sync_folder(folder_of(hidden))
}

pub fn have_same_content(one: &Path, other: &Path) -> bool {
    let digest_of = |path| File::open(path).and_then(|file| digest(&file)).ok();
    digest_of(one).is_some_and(|one| Some(one) == digest_of(other))
}

/// Copies a file with its time and mode, by way of `hidden`. Says whether it did: not if `to` is taken, or the file
/// changed meanwhile.
pub fn copy(from: &Path, to: &Path, hidden: &Path) -> Result<bool> {
    let source = File::open(from).failing("read", from)?;
    let before = source.metadata().failing("read", from)?;
    put(to, hidden, |mut copy| {
        io::copy(&mut &source, &mut copy)?;
        // Not every file system keeps these.
        let _ = before.modified().and_then(|time| copy.set_modified(time));
        let _ = copy.set_permissions(before.permissions());
        Ok(is_unchanged(&before, &source.metadata()?))
    })
}

pub fn is_unchanged(before: &Metadata, now: &Metadata) -> bool {
    (now.len(), now.modified().ok()) == (before.len(), before.modified().ok())
}

/// Writes `to` whole, by way of `hidden`. Says whether it did: not if `to` is taken, or `write` says not to.
pub fn put(to: &Path, hidden: &Path, write: impl FnOnce(&File) -> io::Result<bool>) -> Result<bool> {
    let file = create(hidden)?;
    let placed = write(&file).and_then(|is_wanted| {
        file.sync_all()?;
        crate::crash::point("disk.written");
        if is_wanted { rename_new(hidden, to).map(|()| true) } else { Ok(false) }
    });
    match placed {
        Ok(true) => sync_folder(folder_of(to)).map(|()| true),
        Err(error) if error.kind() != ErrorKind::AlreadyExists => remove(hidden).and(Err(error).failing("write", to)),
        _ => remove(hidden).map(|()| false),
    }
}

/// Renames a file within its file system. Says whether it did: not if it has to be copied, or `to` is taken.
pub fn rename(from: &Path, to: &Path) -> Result<bool> {
    // A link may point nowhere from its new place.
    if from.is_symlink() {
        return Ok(false);
    }
    // Its writer need not have synced it, and its items must not outlast it.
    File::open(from).and_then(|file| file.sync_all()).failing("read", from)?;
    match rename_new(from, to) {
        Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::CrossesDevices) => Ok(false),
        other => {
            other.failing("move", from)?;
            sync_folder(folder_of(to)).and_then(|()| sync_folder(folder_of(from))).map(|()| true)
        }
    }
}

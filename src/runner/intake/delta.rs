//! Follows a growing file, and makes a load of each increment.
//!
//! The file is known by its content, not by its inode: it is the same for as long as it holds what has been read. So a
//! new file under a reused inode is read from its start, and a longer copy that is put in its place is not.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::round::Round;
use super::scan::Scanner;
use super::stamp::Stamp;
use super::trip::Notes;
use crate::clock::Millis;
use crate::format::{FileHeader, Increment, Position, ReadError};
use crate::load::disk::Failing;
use crate::load::{Error, Result};

/// The bytes at each end of what has been read by which a file is known.
const WINDOW: u64 = 16 << 10;
/// A file that is written all the time makes a load no more often than this.
const BETWEEN_HINTS: Duration = Duration::from_millis(200);
const UNFINISHED: &str = "ends in an unfinished record, which is taken when it is complete or after `flushInterval`";
const IN_QUOTE: &str = "ends in an unfinished record, which is taken when its quote is closed";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Mark {
    position: Position,
    fingerprint: u64,
    /// Finds the file again after it has been rotated.
    inode: u64,
    /// The size at which the file has had an unfinished last record, and since when.
    quiet: Option<(u64, Millis)>,
}

fn fingerprint(file: &File, length: u64) -> io::Result<u64> {
    let window = length.min(WINDOW);
    let mut bytes = vec![0; 2 * window as usize];
    let (head, tail) = bytes.split_at_mut(window as usize);
    file.read_exact_at(head, 0)?;
    file.read_exact_at(tail, length - window)?;
    Ok(xxh3_64(&bytes))
}

impl Mark {
    fn fits(&self, file: &File) -> io::Result<bool> {
        match fingerprint(file, self.position.offset) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
            found => Ok(self.position.offset == 0 || found? == self.fingerprint),
        }
    }
}

/// Says whether the file was still the one that `mark` is of.
pub(super) fn copy(file: &File, increment: &Increment, mark: &Mark, copy: &File) -> io::Result<bool> {
    match increment.copy(file, copy) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
        copied => copied.and_then(|()| mark.fits(file)),
    }
}

pub(super) fn follow(round: &mut Round, scanner: &Scanner) -> Result<()> {
    let parser = round.parser;
    let name = parser.spec.recognition.file_name.as_deref().unwrap_or_default();
    round.rest_from_hints(BETWEEN_HINTS);
    if let Some(rivalry) = scanner.rivalry(name) {
        round.leave(name.as_ref(), &rivalry);
        return Ok(());
    }
    let (name, path) = (OsStr::new(name), parser.input_directory.join(name));
    let mut mark: Mark = round.marks()?.remove(name).unwrap_or_default();
    let current = Stamp::at(&path).map(|_| File::open(&path)).transpose().failing("read", &path)?;
    if !current.as_ref().map_or(Ok(false), |file| mark.fits(file)).failing("read", &path)? {
        // What the file gained just before it was rotated comes first. Once it has a successor, it is complete.
        if let Some(rotated) = rotated(scanner, &mark)
            && (advance(round, &rotated, &path, &mark, current.is_some())? || current.is_none())
        {
            return Ok(());
        }
        if current.is_some() {
            tracing::info!(
                "{}: `{}` was truncated or replaced, and is read from its start",
                parser.name,
                name.display()
            );
            mark = Mark::default();
            round.mark(name, &mark)?;
        }
    }
    current.map_or(Ok(()), |file| advance(round, &file, &path, &mark, false).map(drop))
}

fn rotated(scanner: &Scanner, mark: &Mark) -> Option<File> {
    let is_it = |stamp: Stamp| stamp.inode == mark.inode && stamp.size > mark.position.offset;
    let mut paths = scanner.names.iter().map(|name| scanner.parser.input_directory.join(name));
    let file = File::open(paths.find(|path| Stamp::at(path).is_some_and(is_it))?).ok()?;
    (mark.position.offset > 0 && mark.fits(&file).ok()?).then_some(file)
}

/// Loads what `file` has gained since `mark`. Says whether it had gained anything.
fn advance(round: &mut Round, file: &File, path: &Path, mark: &Mark, is_complete: bool) -> Result<bool> {
    let (parser, name, now) = (round.parser, path.file_name().unwrap_or_default(), round.shift.store.clock().now());
    let metadata = file.metadata().failing("read", path)?;
    let (stamp, header) = (Stamp::of(&metadata), FileHeader::of(path, &metadata));
    if stamp.size <= mark.position.offset {
        if stamp.inode != mark.inode && stamp.size > 0 {
            round.mark(name, &Mark { inode: stamp.inode, ..mark.clone() })?;
        }
        return Ok(false);
    }
    let polls = parser.spec.delta_publishing.map_or(1, |delta| i64::from(delta.flush_interval));
    let since = mark.quiet.filter(|(size, since)| *size == stamp.size && *since <= now).map(|(_, since)| since);
    let flush_at = since.unwrap_or(now).saturating_add(parser.spec.polling_interval.millis().saturating_mul(polls));
    let progress = &round.watch.progress;
    let increment = |flush| match parser.reader.increment(file, &header.file_name, mark.position, flush, progress) {
        Ok(increment) => Ok(increment),
        Err(ReadError::Stopped) => Err(Error::Stopped),
        Err(error) => Err(Error::Disk(format!("cannot follow `{}`: {error}", path.display()))),
    };
    // The file may grow at any moment, and what has just come is not to be flushed.
    let flushed = if is_complete || flush_at <= now { increment(true)? } else { None };
    let Some(increment) = flushed
        .filter(|all| is_complete || (all.to.offset == stamp.size && !all.ends_in_quote))
        .map_or_else(|| increment(false), |all| Ok(Some(all)))?
    else {
        let unfinished = increment(true)?;
        if unfinished.is_some_and(|all| all.ends_in_quote) {
            round.leave(name, IN_QUOTE);
        } else if unfinished.is_some() {
            if since.is_none() {
                round.mark(name, &Mark { quiet: Some((stamp.size, now)), ..mark.clone() })?;
            }
            round.leave(name, UNFINISHED);
            round.come_back_at(flush_at);
        }
        return Ok(false);
    };
    let Ok(fingerprint) = fingerprint(file, increment.to.offset) else { return Ok(true) };
    let quiet = (stamp.size > increment.to.offset).then_some((stamp.size, now));
    let after = Mark { position: increment.to, fingerprint, inode: stamp.inode, quiet };
    let notes = Notes { name: name.to_owned(), stamp, increment: Some((increment, after)), ..Notes::default() };
    match round.load(header, notes, Some(file))? {
        Some(why) => round.leave(name, &why),
        None if is_complete => round.watch.call(),
        None if quiet.is_some() => round.leave(name, UNFINISHED),
        None => {}
    }
    Ok(true)
}

//! One look into a parser's folder: which files are ready, in what order, and why the others are not.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::stamp::Stamp;
use crate::clock::Millis;
use crate::workflow::{Parser, Recognition};

/// `run --once` waits this long, beyond `settle`, for a file that keeps changing.
const WORTH_WAITING: Millis = 60_000;

/// How a file looked, and since when.
#[derive(Clone, Copy)]
pub(super) struct Look {
    stamp: Stamp,
    since: Millis,
    first: Millis,
}

pub(super) struct Arrival {
    pub name: OsString,
    pub stamp: Stamp,
    pub triggers: Vec<Trigger>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Trigger {
    pub name: OsString,
    pub stamp: Stamp,
    /// The other files that it releases. It stays for as long as one of them does.
    pub others: Vec<OsString>,
}

#[derive(Default)]
pub(super) struct Scan {
    pub ready: Vec<Arrival>,
    /// Each with the end of a sentence that begins with its name.
    pub waiting: Vec<(OsString, String)>,
    /// Files that are no parser's.
    pub strangers: Vec<OsString>,
    /// When the next file will have settled.
    pub settles_at: Option<Millis>,
    pub is_expecting: bool,
}

/// In the order of their bytes.
pub(super) fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    let files = folder
        .read_dir()?
        .filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())));
    let mut names = files.map(|entry| entry.map(|entry| entry.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

pub(super) fn digest(names: &[OsString]) -> u64 {
    let mut hasher = DefaultHasher::new();
    names.hash(&mut hasher);
    hasher.finish()
}

pub(super) struct Scanner<'a> {
    pub parser: &'a Parser,
    /// The other parsers of its folder.
    pub rivals: Vec<&'a Parser>,
    pub names: &'a [OsString],
    pub now: Millis,
}

impl Scanner<'_> {
    /// Why this file has to wait for a person, if another parser wants it too.
    pub fn rivalry(&self, name: &str) -> Option<String> {
        let rival = self.rivals.iter().find(|rival| rival.recognition.matches(name))?;
        Some(format!("is recognised by the parser `{}` too; narrow the `recognition` of one", rival.name))
    }

    /// `looks` is carried from one scan to the next. `is_read` tells a file that was left, and has not changed.
    pub fn scan(&self, looks: &mut HashMap<OsString, Look>, is_read: impl Fn(&OsStr, Stamp) -> bool) -> Scan {
        let (parser, now, settle) = (self.parser, self.now, self.parser.spec.settle.millis());
        let (mut scan, earlier_looks) = (Scan::default(), std::mem::take(looks));
        let triggers = parser.recognition.needs_trigger().then(|| Triggers::new(self));
        // The earliest time since which a file with an earlier name has been settling.
        let (mut settling_since, mut is_queued) = (Millis::MAX, false);
        for name in self.names {
            let text = name.to_string_lossy();
            let is_rivals_trigger = self.rivals.iter().any(|rival| rival.recognition.is_trigger(&text));
            if !parser.recognition.matches(&text) || is_rivals_trigger {
                let is_known =
                    is_rivals_trigger || parser.recognition.is_trigger(&text) || self.rivalry(&text).is_some();
                scan.strangers.extend((!is_known && Recognition::default().matches(&text)).then(|| name.clone()));
                continue;
            }
            let Some(stamp) = Stamp::at(&parser.input_directory.join(name)) else { continue };
            let released_by = triggers.as_ref().map(|triggers| triggers.of(name)).unwrap_or_default();
            if released_by.is_empty() && is_read(name, stamp) {
                continue;
            }
            let look = match earlier_looks.get(name).filter(|look| look.since <= now) {
                Some(look) if look.stamp == stamp => *look,
                changed => Look { stamp, since: now, first: changed.map_or(now, |look| look.first) },
            };
            looks.insert(name.clone(), look);
            let settled_at = if triggers.is_some() { look.since } else { look.since + settle };
            let reason = if let Some(rivalry) = self.rivalry(&text) {
                rivalry
            } else if stamp.size == 0 {
                "is empty".to_owned()
            } else if triggers.is_some() && released_by.is_empty() {
                let extension =
                    parser.spec.recognition.trigger_extension.as_deref().unwrap_or_default().trim_start_matches('.');
                format!("waits for its trigger file `{}.{extension}`", Recognition::trigger_stems(&text)[1])
            } else if settled_at > now {
                settling_since = settling_since.min(look.since);
                scan.settles_at = Some(scan.settles_at.map_or(settled_at, |next| next.min(settled_at)));
                scan.is_expecting |= now < look.first + settle + WORTH_WAITING;
                format!("may still be being written; it is taken once it has not changed for {}", parser.spec.settle)
            } else if is_queued || settling_since < settled_at {
                // Files that come together go in the order of their names, but one that keeps changing holds none up.
                is_queued = true;
                "waits for a file whose name comes before it".to_owned()
            } else {
                scan.ready.push(Arrival { name: name.clone(), stamp, triggers: released_by });
                continue;
            };
            scan.waiting.push((name.clone(), reason));
        }
        scan
    }
}

/// A folder's trigger files and the files that they may release, both by their stems.
struct Triggers<'a> {
    parser: &'a Parser,
    markers: HashMap<String, Vec<&'a OsString>>,
    files: HashMap<String, Vec<&'a OsString>>,
}

impl<'a> Triggers<'a> {
    fn new(scanner: &Scanner<'a>) -> Self {
        let parser = scanner.parser;
        let shares =
            |other: &&Parser| other.spec.recognition.trigger_extension == parser.spec.recognition.trigger_extension;
        let parsers: Vec<_> = scanner.rivals.iter().copied().filter(shares).chain([parser]).collect();
        let mut found = Self { parser, markers: HashMap::new(), files: HashMap::new() };
        for name in scanner.names {
            let text = name.to_string_lossy();
            if let Some(stem) = parser.recognition.stem_of_trigger(&text) {
                found.markers.entry(stem.to_owned()).or_default().push(name);
            } else if parsers.iter().any(|sharer| sharer.recognition.matches(&text)) {
                for stem in Recognition::trigger_stems(&text) {
                    found.files.entry(stem.to_owned()).or_default().push(name);
                }
            }
        }
        found
    }

    fn of(&self, file: &OsString) -> Vec<Trigger> {
        // Files that are left never go, so their trigger goes with the last of them.
        let outlasts = |other: &&&OsString| if self.parser.leaves_files() { **other > file } else { **other != file };
        let mut found = Vec::new();
        for stem in Recognition::trigger_stems(&file.to_string_lossy()) {
            let others: Vec<_> =
                self.files.get(stem).into_iter().flatten().filter(outlasts).map(|&other| other.clone()).collect();
            found.extend(self.markers.get(stem).into_iter().flatten().filter_map(|&name| {
                let stamp = Stamp::at(&self.parser.input_directory.join(name))?;
                Some(Trigger { name: name.clone(), stamp, others: others.clone() })
            }));
        }
        found
    }
}

//! Finds the manifest files under some paths, and reads them side by side.
//!
//! What lies in a folder that a manifest uses for data is never a manifest: whoever can drop a file into an inbox must
//! not be able to declare a command.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::num::NonZero;
use std::path::{Component, Path, PathBuf};

use parking_lot::Mutex;
use walkdir::WalkDir;

use super::diagnostic::{Diagnostics, Place, Severity, SourceFile};
use super::node::Node;
use super::{Document, Variables, yaml};

const LARGEST_FILE: u64 = 4 << 20;
/// Fewer files than this are not worth a thread.
const FILES_FOR_A_THREAD: usize = 32;

#[derive(Default)]
pub struct Workspace {
    /// The deepest folder that holds all of the paths.
    pub root: PathBuf,
    pub documents: Vec<Document>,
    /// Some text could not be read as manifests, so a name that seems unknown may be declared there.
    pub incomplete: bool,
}

impl Workspace {
    pub fn read(paths: &[impl AsRef<Path>], variables: Variables, found: &mut Diagnostics) -> Self {
        let mut workspace = Self::default();
        let mut entries = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            if let Err(error) = workspace.search(path, &mut entries) {
                workspace.incomplete = true;
                let found = found.add(Severity::Error, None, format!("cannot read `{}`: {error}", path.display()));
                found.help("name a manifest file, or a folder that holds some");
            }
        }
        entries.sort_by(|a, b| a.absolute.as_os_str().cmp(b.absolute.as_os_str()));
        entries.dedup_by(|a, b| a.absolute == b.absolute);
        let mut readings = read_all(&entries, variables);
        drop_data(&mut readings);
        for reading in readings {
            workspace.documents.extend(reading.documents);
            workspace.incomplete |= reading.incomplete;
            found.append(reading.found);
        }
        if workspace.documents.is_empty() && found.is_empty() {
            let paths = super::listed(paths.iter().map(|path| path.as_ref().display()), "or");
            let found = found.add(Severity::Error, None, format!("there is no manifest in {paths}"));
            found.help("a manifest is a YAML document in a file named `*.yaml` or `*.yml`");
        }
        workspace
    }

    /// One manifest that is in no file. What it names is not looked for.
    pub fn of_text(text: String, found: &mut Diagnostics) -> Self {
        let file = SourceFile::new(PathBuf::new(), text);
        let (roots, _) = yaml::parse(&file, found);
        let none = indexmap::IndexMap::new();
        let document = |root| Document::new(&file, Path::new(""), root, Variables::Given(&none), found);
        Self { root: PathBuf::new(), documents: roots.into_iter().filter_map(document).collect(), incomplete: true }
    }

    fn search(&mut self, path: &Path, entries: &mut Vec<Entry>) -> std::io::Result<()> {
        let is_folder = path.metadata()?.is_dir();
        let shown_folder = if is_folder { path } else { path.parent().unwrap_or(path) };
        let folder = Path::new(".").join(shown_folder).canonicalize()?;
        let walk = WalkDir::new(path).follow_links(true).into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
            let shown = match &entry {
                Ok(entry) if !is_folder || (entry.file_type().is_file() && is_yaml(entry.path())) => entry.path(),
                // A folder that cannot be listed may hold manifests; a dead link that is not named like one does not.
                Err(error) if error.loop_ancestor().is_none() => {
                    let Some(path) = error.path().filter(|path| !is_hidden(path) && (is_yaml(path) || path.is_dir()))
                    else {
                        continue;
                    };
                    path
                }
                _ => continue,
            };
            let absolute = folder.join(shown.strip_prefix(shown_folder).unwrap_or(shown));
            entries.push(Entry { shown: shown.to_owned(), absolute });
        }
        let shared = folder.ancestors().find(|ancestor| self.root.starts_with(ancestor));
        self.root = shared.unwrap_or(&folder).to_owned();
        Ok(())
    }
}

/// `path` without its `.` and `..` steps, by its text alone.
pub fn normalized(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, step| {
        if step != Component::ParentDir || !plain.pop() {
            plain.push(step);
        }
        plain
    })
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["yaml", "yml"].iter().any(|yaml| extension.eq_ignore_ascii_case(yaml)))
}

struct Entry {
    shown: PathBuf,
    absolute: PathBuf,
}

struct Reading<'a> {
    entry: &'a Entry,
    documents: Vec<Document>,
    data_folders: Vec<PathBuf>,
    found: Diagnostics,
    incomplete: bool,
}

fn read_all<'a>(entries: &'a [Entry], variables: Variables) -> Vec<Reading<'a>> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let waiting = Mutex::new(entries.iter().enumerate());
    let work = || {
        let taken = std::iter::from_fn(|| waiting.lock().next());
        taken.map(|(position, entry)| (position, entry.read(variables))).collect::<Vec<_>>()
    };
    let mut readings = std::thread::scope(|scope| {
        let others: Vec<_> = (1..cores.min(entries.len() / FILES_FOR_A_THREAD)).map(|_| scope.spawn(work)).collect();
        let mut readings = work();
        readings.extend(others.into_iter().flat_map(|other| other.join().expect("reading does not panic")));
        readings
    });
    readings.sort_by_key(|(position, _)| *position);
    readings.into_iter().map(|(_, reading)| reading).collect()
}

/// Drops the files that lie in a data folder. Only a manifest that is in none itself is believed about them.
fn drop_data(readings: &mut Vec<Reading>) {
    let claimed = data_folders(readings.iter());
    let data = data_folders(readings.iter().filter(|file| file.folder_in(&claimed).is_none()));
    readings.retain(|file| file.folder_in(&data).is_none());
    let disputed = data_folders(readings.iter());
    for file in readings {
        if let Some(folder) = file.folder_in(&disputed) {
            let message =
                format!("`{}` lies in `{}`, which is used for data", file.entry.shown.display(), folder.display());
            file.found.add(Severity::Error, None, message).help("keep manifests and data in separate folders");
        }
    }
}

fn data_folders<'a>(readings: impl Iterator<Item = &'a Reading<'a>>) -> HashSet<PathBuf> {
    readings.flat_map(|file| file.data_folders.iter().cloned()).collect()
}

impl<'a> Reading<'a> {
    fn folder_in(&self, folders: &HashSet<PathBuf>) -> Option<&'a Path> {
        self.entry.absolute.ancestors().skip(1).find(|folder| folders.contains(*folder))
    }
}

impl Entry {
    fn read(&self, variables: Variables<'_>) -> Reading<'_> {
        let mut found = Diagnostics::default();
        let mut documents = Vec::new();
        let mut incomplete = true;
        if let Some(text) = self.text(&mut found) {
            let file = SourceFile::new(self.shown.clone(), text);
            let folder = self.absolute.parent().unwrap_or(&self.absolute);
            let (mut roots, end) = yaml::parse(&file, &mut found);
            // A Test is no part of what runs, so a mistake in one holds up no deployment.
            roots.retain(|root| {
                variables != Variables::Resolved || root.child("kind").and_then(Node::text) != Some("Test")
            });
            let (written, sound) = (roots.len(), end.is_ok() && found.is_empty());
            documents
                .extend(roots.into_iter().filter_map(|root| Document::new(&file, folder, root, variables, &mut found)));
            incomplete = !sound || documents.len() < written;
        }
        let folders = documents.iter_mut().flat_map(Document::data_folders).map(|folder| normalized(&folder));
        let data_folders = folders.filter(|folder| !self.absolute.starts_with(folder)).collect();
        Reading { entry: self, documents, data_folders, found, incomplete }
    }

    fn text(&self, found: &mut Diagnostics) -> Option<String> {
        let mut refuse = |before: &str, message: String, help: &str| {
            let file = SourceFile::new(self.shown.clone(), before.to_owned());
            found.error(Place { file, bytes: before.len()..before.len() }, message).help(help);
            None
        };
        let mut bytes = Vec::with_capacity(8192);
        if let Err(error) = File::open(&self.shown).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        {
            return refuse("", format!("cannot read this: {error}"), "make it readable, or move it away");
        }
        if bytes.len() as u64 > LARGEST_FILE {
            let message = format!("this file is larger than {} MiB, the limit for a manifest file", LARGEST_FILE >> 20);
            return refuse("", message, "split it into several files");
        }
        match std::str::from_utf8(&bytes) {
            Ok(text) => Some(text.trim_start_matches('\u{feff}').to_owned()),
            Err(error) => {
                let before = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
                refuse(&before, "this is not UTF-8 text".to_owned(), "save the file as UTF-8")
            }
        }
    }
}

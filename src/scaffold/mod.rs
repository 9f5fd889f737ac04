//! A new workspace, worked out from a sample file.
//!
//! Nothing is written until all is known to be sound and no file is in the way. The sample's values go only into the
//! inbox, which git ignores: the manifests and their Test hold its titles, and made-up rows.

mod column;
mod naming;
mod render;
mod table;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

pub use table::Hints;

use crate::format::{FileHeader, Progress};
use crate::manifest::{self, counted, listed};
use crate::workflow::{Recognition, Workflow};
use table::Table;

const OWN_SAMPLE: &str = include_str!("templates/invoices.csv");
const WORKFLOW: &str = ".github/workflows/nightdesk.yml";

pub struct Written {
    pub files: Vec<PathBuf>,
    pub pool: String,
    /// What a person should look at.
    pub notes: Vec<String>,
}

enum Content {
    Text(String),
    CopyOf(PathBuf),
}

pub fn init(folder: &Path, sample: Option<&Path>, hints: &Hints) -> Result<Written> {
    let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
    let own = scratch.path().join("invoices.csv");
    fs::write(&own, OWN_SAMPLE)?;
    let sample = sample.unwrap_or(&own);
    let (name, about) = (inbox_name(sample), || format!("cannot use the sample `{}`", sample.display()));
    let table = Table::study(sample, &name, hints).with_context(about)?;
    let manifests = render::manifests(&table);
    let mut notes = table.notes();
    notes.extend(try_out(&manifests, scratch.path(), sample, &name).with_context(about)?);

    let mut files: Vec<(String, Content)> = Vec::new();
    let mut add = |path: &str, text: &str| files.push((path.to_owned(), Content::Text(text.to_owned())));
    add(&format!("manifests/{}.yaml", table.name), &manifests);
    add(&format!("manifests/{}.test.yaml", table.name), &render::tests(&table));
    add("manifests/bot.py", include_str!("templates/bot.py"));
    let within = place_in_repository(folder);
    add(WORKFLOW, &render::ci(within.as_deref()));
    if let Some(within) = within {
        notes.push(format!("`{within}` is inside a git repository: move `{WORKFLOW}` to its top, where GitHub looks"));
    }
    // The user's own `.gitignore` stays as it is, so each folder of data then ignores itself.
    if !is_taken(&folder.join(".gitignore")) {
        add(".gitignore", include_str!("templates/gitignore"));
    } else if !is_taken(&folder.join(".nightdesk/.gitignore")) {
        add(".nightdesk/.gitignore", "*\n");
    }
    add("inbox/.gitignore", "# What arrives here is real data.\n*\n!.gitignore\n");
    for (name, text) in manifest::schema::files() {
        add(&format!("schemas/{name}"), &text);
    }
    if !is_same_file(sample, &folder.join("inbox").join(&name)) {
        files.push((format!("inbox/{name}"), Content::CopyOf(sample.to_owned())));
    }
    let files: Vec<_> = files.into_iter().map(|(path, content)| (normal(folder.join(path)), content)).collect();
    refuse_obstacles(&files)?;
    write_all(&files)?;
    Ok(Written { files: files.into_iter().map(|(path, _)| path).collect(), pool: table.name, notes })
}

fn normal(path: PathBuf) -> PathBuf {
    path.strip_prefix(".").map(Path::to_owned).unwrap_or(path)
}

/// Its own name, unless a parser would pass that over.
fn inbox_name(sample: &Path) -> String {
    let name = sample.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let extension = sample.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    match extension {
        "" => "sample.csv".to_owned(),
        _ if Recognition::default().matches(name) => name.to_owned(),
        _ if Recognition::default().matches(&format!("sample.{extension}")) => format!("sample.{extension}"),
        _ => "sample.csv".to_owned(),
    }
}

/// Reads the whole sample as the new parser will. Gives a note if some of its records are rejected.
fn try_out(manifests: &str, scratch: &Path, sample: &Path, name: &str) -> Result<Option<String>> {
    let path = scratch.join("manifests.yaml");
    fs::write(&path, manifests)?;
    let workflow = Workflow::validate(&[path]).map_err(|found| anyhow!("its manifests are not sound:\n{found}"))?;
    let (parser, file) = (workflow.parsers().next().context("it has no parser")?, File::open(sample)?);
    let header = FileHeader::of(Path::new(name), &file.metadata()?);
    let rejected = parser.reader.check(file, &header, &Progress::default())?.rejected() as usize;
    let see = format!("`nightdesk parse -f manifests {}` says why", crate::rules::shell_word(&format!("inbox/{name}")));
    Ok((rejected > 0).then(|| format!("{} of the sample will be rejected; {see}", counted(rejected, "record"))))
}

/// The way from the top of a git repository down to `folder`, if it lies below one.
fn place_in_repository(folder: &Path) -> Option<String> {
    let folder = manifest::normalized(&std::path::absolute(folder).ok()?);
    let top = folder.ancestors().find(|above| above.join(".git").exists())?;
    Some(folder.strip_prefix(top).ok()?.to_str()?.to_owned()).filter(|within| !within.is_empty())
}

/// A link that leads nowhere takes its name too.
fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(one) == identity(other)
}

fn refuse_obstacles(files: &[(PathBuf, Content)]) -> Result<()> {
    let mut obstacles = indexmap::IndexSet::new();
    for (path, _) in files {
        obstacles.extend(path.ancestors().find(|step| is_taken(step) && (step == path || !step.is_dir())));
    }
    let (names, verb) =
        (listed(obstacles.iter().map(|path| path.display()), "and"), if obstacles.len() == 1 { "is" } else { "are" });
    ensure!(obstacles.is_empty(), "nothing was written, as {names} {verb} in the way; name another folder");
    Ok(())
}

/// After a failure, it removes the files that it has made.
fn write_all(files: &[(PathBuf, Content)]) -> Result<()> {
    let mut made = Vec::new();
    for (path, content) in files {
        let created = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(path));
        let written = created.inspect(|_| made.push(path)).and_then(|mut file| match content {
            Content::Text(text) => file.write_all(text.as_bytes()),
            Content::CopyOf(source) => io::copy(&mut File::open(source)?, &mut file).map(drop),
        });
        if let Err(error) = written {
            for path in made {
                let _ = fs::remove_file(path);
            }
            bail!("cannot write `{}`: {error}", path.display());
        }
    }
    Ok(())
}

//! `nightdesk test`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;

use super::output::{Output, print, printable};
use super::{Exit, say, validate};
use crate::clock::spelled;
use crate::manifest::{Span, counted, listed};
use crate::rehearsal::{self, Conclusion, Verdict};
use crate::workflow::{self, Workflow};

const DEFAULT: &str = "manifests";

/// Run the Test manifests, each in a scratch store and scratch folders. The real ones are never touched
#[derive(Args)]
#[command(
    after_help = "Exits with 3 if an expectation does not hold, and with 1 if a Test cannot be run or there is none.

Examples:
  nightdesk test
  nightdesk test manifests/invoices.test.yaml --name retry --junit report.xml"
)]
pub struct Test {
    /// Manifest files, or folders to search for them. Given only `*.test.yaml` files, it finds their workflow itself
    #[arg(value_name = "PATH", default_value = DEFAULT)]
    paths: Vec<PathBuf>,
    /// Only the Tests whose name holds this text, in any case
    #[arg(long, alias = "filter", value_name = "TEXT")]
    name: Option<String>,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The real time that one Test may take
    #[arg(long, value_name = "DURATION", default_value = "2m")]
    timeout: Span,
    #[command(flatten)]
    output: Output,
}

impl Test {
    pub fn run(self) -> Result<Exit> {
        // An earlier report must not stand for a run that never began.
        self.write_report(&[])?;
        let files: Option<Vec<_>> = self.paths.iter().map(|path| test_file(path)).collect();
        let paths =
            files.as_ref().map_or_else(|| self.paths.clone(), |_| self.paths.iter().map(|it| home_of(it)).collect());
        let workflow = read(&paths, &indexmap::IndexMap::new())?;
        let (mut verdicts, mut printed) = (Vec::new(), Ok(()));
        for test in self.chosen(&workflow, files.as_deref())? {
            let own = (!test.spec.env.is_empty()).then(|| read(&paths, &test.spec.env)).transpose()?;
            let verdict = rehearsal::run(own.as_ref().unwrap_or(&workflow), test, self.timeout.duration());
            if self.output.is_table() {
                printed = printed.and(print(&printable(&describe(&verdict))));
            }
            verdicts.push(verdict);
        }
        self.write_report(&verdicts)?;
        if !self.output.is_table() {
            printed = self.output.list(&verdicts, &[], |_| Vec::new());
        }
        let count = |result| verdicts.iter().filter(|verdict| verdict.result == result).count();
        let (failed, broken) = (count(Conclusion::Failed), count(Conclusion::Error));
        let others = [(failed, "failed"), (broken, "could not be run")].into_iter().filter(|(count, _)| *count > 0);
        let others: Vec<_> = others.map(|(count, what)| format!(", {count} {what}")).collect();
        say!("{} passed{}", counted(count(Conclusion::Passed), "test"), others.concat());
        // A reader that leaves early must not turn a failure into a success.
        match (broken, failed) {
            (0, 0) => printed.map(|()| Exit::Fine),
            (0, _) => Ok(Exit::NeedsAttention),
            _ => Ok(Exit::CouldNot),
        }
    }

    fn chosen<'w>(&self, workflow: &'w Workflow, files: Option<&[PathBuf]>) -> Result<Vec<&'w workflow::Test>> {
        let is_named = |test: &&workflow::Test| {
            files.is_none_or(|files| test.file().canonicalize().is_ok_and(|file| files.contains(&file)))
        };
        let all: Vec<_> = workflow.tests().iter().filter(is_named).collect();
        let paths = listed(self.paths.iter().map(|path| path.display()), "or");
        ensure!(!all.is_empty(), "there is no manifest of `kind: Test` in {paths}; `nightdesk init` writes an example");
        let wanted = self.name.as_deref().unwrap_or_default();
        let mut chosen = all.clone();
        chosen.retain(|test| test.spec.name.to_lowercase().contains(&wanted.to_lowercase()));
        if chosen.is_empty() {
            bail!("no Test's name holds `{wanted}`; there are {}", listed(all.iter().map(|it| &it.spec.name), "and"));
        }
        Ok(chosen)
    }

    fn write_report(&self, verdicts: &[Verdict]) -> Result<()> {
        let Some(file) = &self.junit else { return Ok(()) };
        (file.parent().map_or(Ok(()), std::fs::create_dir_all))
            .and_then(|()| std::fs::write(file, rehearsal::junit(verdicts)?))
            .with_context(|| format!("cannot write the report `{}`", file.display()))
    }
}

fn read(paths: &[PathBuf], variables: &indexmap::IndexMap<String, String>) -> Result<Workflow> {
    Workflow::with_variables(paths, variables).map_err(|found| {
        validate::show(&found);
        anyhow!("no test was run, as the manifests have {}", found.tally())
    })
}

fn test_file(path: &Path) -> Option<PathBuf> {
    path.canonicalize()
        .ok()
        .filter(|file| file.is_file() && path.with_extension("").extension() == Some("test".as_ref()))
}

/// The folder that holds a Test's workflow: the nearest one above it that is named like the default, or else its own.
fn home_of(file: &Path) -> PathBuf {
    let own = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    own.ancestors().find(|folder| folder.ends_with(DEFAULT)).unwrap_or(own).to_owned()
}

fn describe(verdict: &Verdict) -> String {
    let line = format!("{:<6}  {} ({})\n", verdict.result, verdict.name, spelled(verdict.elapsed_ms));
    if verdict.findings.is_empty() { line } else { format!("{line}\n{}\n", verdict.explanation()) }
}

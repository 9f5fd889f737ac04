//! `nightdesk parse`

use std::fs::File;
use std::io::{self, LineWriter, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use clap::{Args, ValueEnum};

use super::{Exit, say};
use crate::format::{FileHeader, Progress, ReadError, Reader, Settings, Writer};
use crate::manifest::OutputFormat;
use crate::workflow::Workflow;

/// Show the records that a file holds. Changes nothing, and runs no script
#[derive(Args)]
#[command(after_help = "A file that fails prints nothing, and exits with 1. Rejected records are listed on stderr, \
with exit code 3.

Examples:
  nightdesk parse invoices.csv
  nightdesk parse payments.ach --parser bank -o xml")]
pub struct Parse {
    /// The file, or `-` for standard input
    file: PathBuf,
    /// Read it as this FileParser would. Without one, it is a workbook, JSON lines, or delimited text with a header
    #[arg(long, value_name = "NAME")]
    parser: Option<String>,
    /// Manifest files or folders that declare the parser [default: manifests]
    #[arg(short = 'f', long = "manifests", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The file's encoding, when no parser gives it [default: UTF-8]
    #[arg(long, conflicts_with_all = ["parser", "paths"])]
    encoding: Option<String>,
    /// The file's delimiter, when no parser gives it and the header does not settle it
    #[arg(long, conflicts_with_all = ["parser", "paths"])]
    delimiter: Option<String>,
    /// How the records are written
    #[arg(short, long, value_enum, default_value_t = Output::Json)]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    /// One object a line
    Json,
    /// One document, with the file's header
    Xml,
    /// With a row of titles
    Csv,
}

impl Parse {
    pub fn run(self) -> anyhow::Result<Exit> {
        let reader = self.reader()?;
        let name = self.file.display();
        let file = open(&self.file).with_context(|| format!("cannot read `{name}`"))?;
        let header = FileHeader::of(&self.file, &file.metadata()?);
        let progress = Progress::default();
        let checked = reader.check(file, &header, &progress).map_err(|error| match error {
            ReadError::Fault(fault) => anyhow!("{name}: {fault} [FileParserException {}]", fault.code),
            other => anyhow!("{name}: {other}"),
        })?;

        let format = match self.output {
            Output::Json => OutputFormat::Json,
            Output::Xml => OutputFormat::Xml,
            Output::Csv => OutputFormat::Csv,
        };
        // Standard output's own buffer would search every block for line ends.
        let mut writer = Writer::new(format, File::from(io::stdout().as_fd().try_clone_to_owned()?), &header, true)?;
        let mut rejects = LineWriter::new(io::stderr());
        checked.write::<_, anyhow::Error>(&mut writer, &progress, |reject| {
            // The records are still wanted when nobody reads this.
            let _ = writeln!(rejects, "rejected: {name}: {reject} [RecordParserException {}]", reject.code);
        })?;
        writer.finish()?;
        if checked.rejected() == 0 {
            return Ok(Exit::Fine);
        }
        say!("{} read, {} rejected", checked.records(), checked.rejected());
        Ok(Exit::NeedsAttention)
    }

    fn reader(&self) -> anyhow::Result<Reader> {
        if self.parser.is_none() && self.paths.is_empty() {
            let (encoding, delimiter) = (self.encoding.as_deref(), self.delimiter.as_deref());
            return Reader::new(&Settings { encoding, delimiter, ..Settings::default() })
                .map_err(|problems| anyhow!("{}; {}", problems[0].message, problems[0].help));
        }
        let workflow =
            if self.paths.is_empty() { Workflow::load(&["manifests"]) } else { Workflow::load(&self.paths) }?;
        let is_wanted = |name: &String| self.parser.as_ref().is_none_or(|wanted| wanted == name);
        let fitting: Vec<_> = workflow.parsers().filter(|parser| is_wanted(&parser.name)).collect();
        let known: Vec<_> = workflow.parsers().map(|parser| format!("`{}`", parser.name)).collect();
        match (&fitting[..], &self.parser) {
            ([parser], _) => Ok(parser.reader.clone()),
            _ if known.is_empty() => bail!("the manifests declare no FileParser"),
            (_, Some(name)) => bail!("there is no parser `{name}`; choose one of {}", known.join(", ")),
            (_, None) => bail!("choose one of {} with `--parser`", known.join(", ")),
        }
    }
}

/// A file is read twice, so a pipe is copied to one first.
fn open(path: &Path) -> io::Result<File> {
    let is_stdin = path == Path::new("-");
    let mut file = if is_stdin { File::from(io::stdin().as_fd().try_clone_to_owned()?) } else { File::open(path)? };
    if file.metadata()?.is_file() && !is_stdin {
        return Ok(file);
    }
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut file, &mut copy)?;
    Ok(copy)
}

//! Runs a datasource's script, with its files in a private folder and its stdout going to the spool.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::Run;
use super::input::{self, create_private};
use super::spool::Spool;
use super::stderr::Tail;
use crate::load::disk::{self, Failing};
use crate::load::{Error, Result};
use crate::manifest::Datasource;
use crate::process::{Command, End, Finished, Lines, Mask, SecretError, Stdout, Stop};
use crate::runner::secrets;

const UNBUFFERED: &str = "PYTHONUNBUFFERED";

pub(super) enum Outcome {
    Succeeded { last_note: Option<i64> },
    Failed(String),
}

pub(super) fn run(run: &Run, spool: &mut Spool) -> Result<Outcome> {
    let scratch = &run.shift.scratch();
    let folder = run.shift.private_folder().failing("write in", scratch)?;
    let (input, script) = (input::write(run, folder.path())?, script_path(run, folder.path())?);
    crate::crash::point("datasource.input-written");
    keep_for_debugging(run, "input", || File::open(&input.path));

    let mut command = match command(run, &script, &input.path) {
        Ok(command) => command,
        Err(error) => return Ok(Outcome::Failed(error.to_string())),
    };
    let no_room = Stop::new().failing("write in", scratch)?;
    command.stops.push(no_room.clone());
    if run.shift.is_aborted() {
        return Err(Error::Stopped);
    }
    // Through a pipe: a script need not notice a full disk, and `> /dev/stdout` would empty a file.
    let (mut stderr, mut spooled) = (Tail::default(), Ok(()));
    let mut lines = Lines::new(|line| tracing::info!("{}: {line}", run.datasource.name));
    let mut stdout = |bytes: &[u8]| {
        if spooled.is_ok() {
            spooled = spool.append(bytes).inspect_err(|_| no_room.trigger());
        }
    };
    let finished = command.run(&[], Stdout::Sink(&mut stdout), &mut |bytes| {
        lines.write(bytes);
        stderr.write(bytes);
    });
    lines.flush();

    let (ticket, log) = (run.load.ticket(), stderr.into_text());
    if !log.is_empty() || run.load.retries > 0 {
        run.shift.persist(move |tx| tx.keep_load_log(ticket, &log))?;
    }
    spooled?;
    keep_for_debugging(run, "output", || spool.content()?.try_clone());
    match finished {
        Err(unstartable) => Ok(Outcome::Failed(unstartable.to_string())),
        Ok(Finished { end: End::Stopped, .. }) => Err(Error::Stopped),
        // A service manager signals the script together with its runner.
        Ok(Finished { end: End::Signaled(_), .. }) if run.shift.is_closing() => Err(Error::Stopped),
        Ok(finished) => Ok(fault(&finished).map_or(Outcome::Succeeded { last_note: input.last_note }, Outcome::Failed)),
    }
}

fn fault(Finished { end, stderr_tail, left_processes }: &Finished) -> Option<String> {
    if end.is_success() {
        let why = "the script exited before processes that it had started, so its output may be cut short; \
                   have it wait for them";
        return left_processes.then(|| why.to_owned());
    }
    let said = stderr_tail.trim();
    Some(if said.is_empty() { format!("the script {end}") } else { format!("the script {end}: {said}") })
}

fn script_path(run: &Run, folder: &Path) -> Result<PathBuf> {
    let spec = &run.datasource.spec;
    if let Some(file) = &run.datasource.script_file {
        return file.metadata().failing("run", file).map(|_| file.clone());
    }
    // Some handlers insist on their extension.
    let extension: String = spec.script_type.iter().flat_map(|kind| kind.matches(char::is_alphanumeric)).collect();
    let (path, text) =
        (folder.join("script").with_extension(extension), spec.script_text.as_deref().unwrap_or_default());
    create_private(&path).and_then(|mut file| file.write_all(text.as_bytes())).failing("write", &path)?;
    Ok(path)
}

fn command(run: &Run, script: &Path, input: &Path) -> Result<Command, SecretError> {
    let Run { datasource, shift, workflow, load, mask } = run;
    let mut args: Vec<_> = datasource.spec.args.iter().collect();
    // An executable is its own program, and is not given to itself again.
    if let (None, Some(own)) = (&datasource.handler, args.iter().position(|arg| *arg == Datasource::SCRIPT)) {
        args.remove(own);
    }
    let with_input = |text: &str| joined(text.split(Datasource::INPUT).map(OsString::from), input);
    let args = args.into_iter().map(|arg| joined(arg.split(Datasource::SCRIPT).map(with_input), script));
    let program = datasource.handler.as_deref().unwrap_or(script);

    let mut environment = secrets::environment(workflow, &datasource.env)?;
    environment.set("NIGHTDESK_LOAD_ID", load.id.to_string());
    // Nobody reads stdout before its end, and a write for each row is slow.
    if !datasource.env.contains_key(UNBUFFERED) {
        environment.remove(UNBUFFERED);
    }
    let mut command = Command::new(std::iter::once(program.into()).chain(args), &datasource.folder, environment);
    command.mask = mask.clone();
    command.timeout = Some(datasource.spec.timeout.duration());
    command.stops = vec![shift.abort.clone()];
    Ok(command)
}

fn joined(parts: impl Iterator<Item = OsString>, path: &Path) -> OsString {
    parts.collect::<Vec<_>>().join(path.as_os_str())
}

/// A copy that cannot be made is no reason to fail the run.
fn keep_for_debugging(run: &Run, what: &str, content: impl FnOnce() -> io::Result<File>) {
    let Some(folder) = &run.datasource.spec.debug_path else { return };
    let folder = run.datasource.folder.join(folder);
    let path = folder.join(format!("{}-{}-{what}.txt", run.load.source, run.load.id));
    let copy = || copy_masked(content()?, create_private(&path)?, &run.mask);
    if let Err(error) = disk::make_folder(&folder).and_then(|()| copy().failing("write", &path)) {
        tracing::warn!("`debugPath` of `{}`: {error}", run.load.source);
    }
}

fn copy_masked(from: File, mut to: File, mask: &Mask) -> io::Result<()> {
    let (mut from, mut masked) = (BufReader::with_capacity(64 << 10, from), mask.stream());
    loop {
        let bytes = from.fill_buf()?;
        if bytes.is_empty() {
            return to.write_all(masked.finish());
        }
        let length = bytes.len();
        to.write_all(masked.push(bytes))?;
        from.consume(length);
    }
}

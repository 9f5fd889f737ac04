//! A parser's pre and post scripts.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use indexmap::IndexMap;

use super::trip::Trip;
use crate::load::disk::{self, Failing};
use crate::load::{Error, Result};
use crate::process::{Command, End, Lines, StartError, Stdout};
use crate::runner::secrets;
use crate::store::{Conclusion, LoadState};
use crate::workflow::Hook;

const STATUS_FILE: &str = "%ScriptStatusFile%";
const SKIP: &str = "skip the input file";

impl Trip<'_> {
    /// Runs it on a fresh copy of the file. Gives how the load ends, if the script has decided that.
    pub fn run_pre_script(&self, hook: &Hook) -> Result<Option<Conclusion>> {
        let copy = self.copy_for(self.load.turn);
        let (folder, status) = (disk::folder_of(&copy), self.subfolder().join(format!(".status-{}", self.load.turn)));
        // The try before this one had one of the last two turns.
        (1..self.load.turn)
            .rev()
            .take(2)
            .for_each(|turn| drop(fs::remove_dir_all(disk::folder_of(&self.copy_for(turn)))));
        disk::copy(&self.kept(), &copy, &self.hidden_in(folder))?;
        // The file may have come write-protected.
        let writable = |mode| fs::set_permissions(&copy, PermissionsExt::from_mode(mode | 0o600));
        copy.metadata().and_then(|file| writable(file.permissions().mode())).failing("write", &copy)?;
        disk::create(&status)?;

        let argument =
            |argument: &String| if argument == STATUS_FILE { status.clone().into() } else { argument.into() };
        // A script that cannot be started is no fault of the file, which waits until it can be.
        let failure = (self.run("pre script", hook, &copy, hook.args.iter().map(argument))?)
            .map_err(|error| Error::Disk(format!("the pre script: {error}")))?;
        crate::crash::point("intake.pre-script-ran");
        let failed = |why: &str| Ok(Some(Conclusion::failed("SCRIPT_FAILED", "the pre script failed", why)));
        if String::from_utf8_lossy(&fs::read(&status).unwrap_or_default()).to_lowercase().contains(SKIP)
            && failure.is_none()
        {
            return Ok(Some(Conclusion::Skipped("the pre script said to skip it".into())));
        }
        if let Some(why) = failure {
            return failed(&why);
        }
        if !copy.is_file() {
            return failed("the pre script left no file under the name that it was given");
        }
        File::open(&copy).and_then(|file| file.sync_all()).failing("sync", &copy)?;
        disk::sync_folder(folder).map(|()| None)
    }

    /// Gives how it failed, if it did.
    pub fn run_post_script(&self, hook: &Hook, file: &Path) -> Result<Option<String>> {
        self.hold()?;
        let status = if self.load.state == LoadState::Loaded { "SUCCESS" } else { "FAILURE" };
        let arguments = hook.args.iter().map(Into::into).chain([status.into()]);
        let failure = self
            .run("post script", hook, file, arguments)?
            .unwrap_or_else(|error| Some(format!("the post script: {error}")));
        Ok(failure.inspect(|why| tracing::error!("after {}, {why}", self.load.title())))
    }

    /// Gives how it failed, if it started and did.
    fn run(
        &self,
        role: &str,
        hook: &Hook,
        file: &Path,
        arguments: impl Iterator<Item = OsString>,
    ) -> Result<Result<Option<String>, StartError>> {
        let program = hook.handler.as_deref().into_iter().chain([&*hook.file, file]).map(OsString::from);
        let mut environment =
            secrets::environment(&self.workflow, &IndexMap::new()).map_err(|error| Error::Disk(error.to_string()))?;
        environment.set("NIGHTDESK_LOAD_ID", self.load.id.to_string());
        let mut command = Command::new(program.chain(arguments), &self.parser.folder, environment);
        command.mask = secrets::mask(&self.workflow, &[]);
        command.timeout = Some(hook.timeout.duration());
        command.stops = vec![self.shift.abort.clone()];

        let mut lines = Lines::new(|line| tracing::info!("load {}, {role}: {line}", self.load.id));
        let finished = command.run(b"", Stdout::Log, &mut |bytes| lines.write(bytes));
        lines.flush();
        if finished.as_ref().is_ok_and(|finished| finished.end == End::Stopped) {
            return Err(Error::Stopped);
        }
        Ok(finished.map(|finished| (!finished.end.is_success()).then(|| format!("the {role} {}", finished.account()))))
    }
}

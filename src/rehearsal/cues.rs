//! The files that tell each stand-in what to do. A step writes them anew, and a stand-in reads its own when it starts.
//!
//! A script's stand-in is its cue, in a line of shell that holds none of the user's text.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use super::stand_in::Cue;
use crate::manifest::test::{Reply, ScriptEnd, ScriptEnds};
use crate::workflow::Workflow;

pub(super) const SHELL: &str = "/bin/sh";

/// The folder that holds them.
pub(super) struct Cues<'a>(pub &'a Path);

impl Cues<'_> {
    /// A name may be longer than a file's.
    fn path(&self, role: &str, name: &str) -> PathBuf {
        self.0.join(format!("{role}-{:x}", xxh3_128(name.as_bytes())))
    }

    pub fn write(&self, role: &str, name: &str, content: &str) -> io::Result<PathBuf> {
        let path = self.path(role, name);
        fs::write(&path, content).map(|()| path)
    }

    pub fn bot(&self, workflow: &Workflow, name: &str, replies: &[Reply]) -> io::Result<PathBuf> {
        let cue = Cue {
            mode: workflow.automation(name).map(|automation| automation.spec.mode).unwrap_or_default(),
            pools: workflow.pools_of(name).iter().map(|pool| pool.spec.clone()).collect(),
            replies: replies.to_vec(),
            complaint: self.path("complaint", name),
        };
        self.write("bot", name, &serde_json::to_string(&cue)?)
    }

    /// Why a bot's stand-in could not follow its cue.
    pub fn complaint(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path("complaint", name)).ok()
    }

    pub fn datasource(&self, name: &str, says: &mut dyn Read, fails: bool) -> io::Result<PathBuf> {
        let script =
            self.write("datasource", name, if fails { r#"cat "$0.txt" >&2; exit 1"# } else { r#"cat "$0.txt""# })?;
        io::copy(says, &mut File::create(script.with_extension("txt"))?).map(|_| script)
    }

    /// A parser's pre script, whose second argument is its status file, and its post script.
    pub fn scripts(&self, parser: &str, ends: ScriptEnds) -> io::Result<[PathBuf; 2]> {
        let line = |end| match end {
            ScriptEnd::Success => "exit 0",
            ScriptEnd::Failure => "exit 1",
            ScriptEnd::Skip => r#"echo 'Skip the input file' > "$2""#,
        };
        Ok([self.write("pre", parser, line(ends.pre))?, self.write("post", parser, line(ends.post))?])
    }
}

//! The rules for an Automation.

use super::{Checker, fields, output_keys, refuse_zero, scripts};
use crate::manifest::Mode;
use crate::workflow::Automation;
use crate::workflow::report::Report;

impl Checker<'_> {
    pub(super) fn automation(&self, automation: &Automation, report: &mut Report) {
        let spec = &automation.spec;
        report.only_with("/prefetch", spec.mode == Mode::Stream, "`mode: STREAM`");
        if let Some(timeout) = spec.timeout {
            refuse_zero(timeout, "/timeout", report);
        }
        let has_no_items =
            matches!(spec.mode, Mode::Item | Mode::Stream) && self.workflow.pools_of(&spec.name).is_empty();
        if spec.schedule.is_some() && has_no_items && self.whole {
            report
                .error("/schedule", format!("in {} mode it works on items, and no pool gives it any", spec.mode))
                .help("name it as a pool's `defaultAutomation`, or use `mode: PLAIN`");
        }
        self.command(automation, report);
        scripts::environment(&spec.env, report);
        output_keys(&spec.outputs, report);
        fields::of_automation(automation, self.workflow, report);
    }

    fn command(&self, automation: &Automation, report: &mut Report) {
        let command = &automation.spec.command;
        let program = command[0].as_str();
        if program.is_empty() || (program.contains(' ') && !program.contains('/')) {
            report
                .error("/command/0", "the first entry of `command` must be just the program")
                .help("no shell reads it, so give each argument apart: `command: [python3, bot.py]`");
        } else if program.contains('/') && !program.starts_with('/') {
            scripts::exists(&automation.program, "/command/0", report);
        }
        // The argument after an interpreter is a script when it is named like one.
        let is_script = |word: &&String| {
            let extension = word.rsplit_once('.').map(|(_, extension)| extension);
            !word.starts_with(['-', '/'])
                && !word.contains(' ')
                && extension.is_some_and(|extension| self.workflow.handler_for(extension).is_some())
        };
        if let Some(script) = command.get(1).filter(is_script) {
            scripts::exists(&automation.folder.join(script), "/command/1", report);
        }
        scripts::arguments(command, 1, "/command", report);
    }
}

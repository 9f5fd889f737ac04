//! The rules for a Test: all that it names exists, all that it scripts is a stand-in, and it expects something.

use std::path::Path;

use super::Checker;
use crate::manifest::test::{GivenFile, Printout, Reply, ScriptEnd, Step};
use crate::manifest::{Document, Kind, Test, pointer_step};
use crate::value::FieldType;
use crate::workflow::report::Report;

impl Checker<'_> {
    pub(super) fn test(&self, test: &Test, document: &Document, report: &mut Report) {
        if FieldType::DateTime.read_bare(&test.now).is_none() {
            report.error("/now", "`now` is not a time").help("write one such as `2027-01-04T06:00`");
        }
        for (index, name) in test.real.iter().enumerate() {
            self.names(
                &[Kind::Automation, Kind::Datasource, Kind::FileParser],
                name,
                &format!("/real/{index}"),
                report,
            );
        }
        for (index, step) in test.steps.iter().enumerate() {
            let at = format!("/steps/{index}");
            self.references(step, &at, report);
            self.stand_ins(test, step, &at, report);
            for (parser, files) in &step.files {
                for (index, file) in files.iter().enumerate() {
                    given_file(file, &document.folder, &format!("{at}/files/{}/{index}", pointer_step(parser)), report);
                }
            }
            for (name, printout) in &step.datasources {
                if let Printout::Path(path) = printout {
                    exists(&document.folder, path, &format!("{at}/datasources/{}/path", pointer_step(name)), report);
                }
            }
        }
        if test.steps.last().is_some_and(|step| step.expect.is_none()) {
            report
                .error(&format!("/steps/{}", test.steps.len() - 1), "the last step expects nothing, so it cannot fail")
                .help("add `expect` to it, with `items`, `loads`, `tasks`, `pools` or `files`");
        }
    }

    fn references(&self, step: &Step, at: &str, report: &mut Report) {
        let mut keys = |key: &str, kinds: &[Kind], names: Vec<&String>| {
            for name in names {
                self.names(kinds, name, &format!("{at}/{key}/{}", pointer_step(name)), report);
            }
        };
        keys("bots", &[Kind::Automation], step.bots.keys().collect());
        keys("datasources", &[Kind::Datasource], step.datasources.keys().collect());
        keys("scripts", &[Kind::FileParser], step.scripts.keys().collect());
        keys("files", &[Kind::FileParser], step.files.keys().collect());
        keys("items", &[Kind::Datapool], step.items.keys().collect());
        if let Some(expect) = &step.expect {
            keys("expect/items", &[Kind::Datapool], expect.items.keys().collect());
            keys("expect/pools", &[Kind::Datapool], expect.pools.keys().collect());
            keys("expect/loads", &[Kind::FileParser, Kind::Datasource], expect.loads.keys().collect());
            keys("expect/tasks", &[Kind::Automation], expect.tasks.keys().collect());
        }
        for (index, name) in step.start.iter().enumerate() {
            self.names(&[Kind::Automation, Kind::Datasource], name, &format!("{at}/start/{index}"), report);
        }
    }

    fn names(&self, kinds: &[Kind], name: &str, pointer: &str, report: &mut Report) {
        if self.whole && kinds.iter().all(|kind| self.workflow.position(*kind, name).is_none()) {
            let known = self.workflow.specs().filter(|spec| kinds.contains(&spec.kind())).map(|spec| spec.name());
            let kinds: Vec<_> = kinds.iter().map(Kind::to_string).collect();
            let message = format!("there is no {} named `{name}`", kinds.join(" or "));
            report.error(pointer, message).suggest(name, "declared ones", known);
        }
    }

    fn stand_ins(&self, test: &Test, step: &Step, at: &str, report: &mut Report) {
        let bots = step.bots.keys().map(|name| ("bots", name));
        let datasources = step.datasources.keys().map(|name| ("datasources", name));
        let scripted = bots.chain(datasources).chain(step.scripts.keys().map(|name| ("scripts", name)));
        for (key, name) in scripted.filter(|(_, name)| test.real.contains(name)) {
            report
                .error(
                    &format!("{at}/{key}/{}", pointer_step(name)),
                    format!("`{name}` is `real`, so it has no stand-in"),
                )
                .help("take it out of `real`, or out of this step");
        }
        for (name, replies) in &step.bots {
            self::replies(replies, &format!("{at}/bots/{}", pointer_step(name)), report);
        }
        for (name, ends) in &step.scripts {
            let Some(parser) = self.workflow.parser(name) else { continue };
            let at = format!("{at}/scripts/{}", pointer_step(name));
            report.only_with(&format!("{at}/pre"), parser.pre_script.is_some(), "a parser that has a `preScript`");
            report.only_with(&format!("{at}/post"), parser.post_script.is_some(), "a parser that has a `postScript`");
            if ends.post == ScriptEnd::Skip {
                report.error(&format!("{at}/post"), "only a pre script can skip a file").help("use SUCCESS or FAILURE");
            }
        }
    }
}

fn replies(replies: &[Reply], at: &str, report: &mut Report) {
    for (index, reply) in replies.iter().enumerate() {
        if let Some(when) = &reply.when {
            report.expression(&format!("{at}/{index}/when"), when);
        }
        for (name, text) in &reply.map {
            report.expression(&format!("{at}/{index}/map/{}", pointer_step(name)), text);
        }
        if reply.when.is_none() && reply.attempt.is_none() && index + 1 < replies.len() {
            report
                .error(&format!("{at}/{index}"), "this reply fits every item, so the next one is never given")
                .help("move it to the end, or give it a `when` or an `attempt`");
        }
    }
}

fn given_file(file: &GivenFile, folder: &Path, at: &str, report: &mut Report) {
    if [file.path.is_some(), file.text.is_some(), file.rows.is_some()].into_iter().filter(|is_set| *is_set).count() != 1
    {
        report.error(at, "a file needs exactly one of `path`, `text` and `rows`").help("an empty one has `text: \"\"`");
    } else if file.file_name().is_none() {
        report.error(&format!("{at}/name"), "this file needs a `name`, with no folder").help("add one such as `a.csv`");
    } else if let Some(path) = &file.path {
        exists(folder, path, &format!("{at}/path"), report);
    }
}

fn exists(folder: &Path, path: &Path, pointer: &str, report: &mut Report) {
    if !folder.join(path).is_file() {
        report
            .error(pointer, format!("there is no file `{}`", path.display()))
            .help("a relative path starts at the folder of this manifest");
    }
}

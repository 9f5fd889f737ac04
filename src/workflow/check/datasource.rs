//! The rules for a Datasource.

use std::path::Component;

use super::{Checker, fields, output_keys, pool, refuse_zero, scripts};
use crate::manifest::{self, InputSource, Scope, has_variable};
use crate::workflow::Datasource;
use crate::workflow::report::Report;

impl Checker<'_> {
    pub(super) fn datasource(&self, datasource: &Datasource, report: &mut Report) {
        let spec = &datasource.spec;
        self.script(datasource, report);
        self.scope(spec, report);
        for mark in [manifest::Datasource::SCRIPT, manifest::Datasource::INPUT] {
            if !spec.args.iter().any(|argument| argument.contains(mark)) {
                report
                    .error("/args", format!("`args` must hold `{mark}`"))
                    .help("both paths need a place, as in `args: [-I, <SCRIPT>, <INPUT>]`");
            }
        }
        scripts::arguments(&spec.args, 0, "/args", report);
        scripts::environment(&spec.env, report);
        refuse_zero(spec.timeout, "/timeout", report);
        if let Some(input) = spec.input() {
            input_keys(input, report);
        }
        if let (Some((kind, feeder)), Some(_)) = (datasource.feeder(), &spec.schedule) {
            report
                .error(
                    "/schedule",
                    format!("it runs on each load of the {kind} `{feeder}`, so it can have no `schedule`"),
                )
                .help("remove it, or send the records to a pool and read that with `inputData.datapool`");
        }
        output_keys(&spec.outputs, report);
        fields::of_datasource(datasource, self.workflow, report);
    }

    fn script(&self, datasource: &Datasource, report: &mut Report) {
        let spec = &datasource.spec;
        if spec.script_file.is_some() == spec.script_text.is_some() {
            let found = report.error("/scriptText", "a Datasource needs exactly one of `scriptFile` and `scriptText`");
            found.help("name the script's file, or write the script here with its `scriptType`");
            return;
        }
        let is_here = spec.scope == Scope::Workspace;
        match (&spec.script_type, &datasource.script_file) {
            (None, None) => {
                report.error("/scriptText", "`scriptText` needs `scriptType`").help(self.handlers());
            }
            _ if datasource.handler.is_some() => {}
            (Some(script_type), _) if self.whole => {
                let known = self.workflow.settings.script_handlers.keys().map(String::as_str);
                let found = report.error("/scriptType", format!("there is no handler for `{script_type}`"));
                found.suggest(script_type, "handlers", known).help(self.handlers());
            }
            (None, Some(file)) => self.runs_directly(file, is_here, "/scriptFile", report),
            (Some(_), _) => {}
        }
        if let Some(file) = datasource.script_file.as_ref().filter(|_| is_here) {
            scripts::exists(file, "/scriptFile", report);
        }
    }

    fn scope(&self, spec: &manifest::Datasource, report: &mut Report) {
        let Some(file) = &spec.script_file else { return };
        let leaves = file.components().any(|step| matches!(step, Component::RootDir | Component::ParentDir));
        match spec.scope {
            Scope::None => {
                let found = report.error("/scope", "`scope: NONE` has no folder in which to find `scriptFile`");
                found.help("use `scope: WORKSPACE`, or put the script in `scriptText`");
            }
            Scope::Server if self.whole && self.workflow.settings.script_root.is_none() => {
                let found = report.error("/scope", "`scope: SERVER` needs `scriptRoot` in Settings");
                found.help("add a manifest with `kind: Settings` and `scriptRoot`, or use `scope: WORKSPACE`");
            }
            Scope::Server if leaves && !has_variable(&file.to_string_lossy()) => {
                let found = report.error("/scriptFile", "with `scope: SERVER`, the script must be under `scriptRoot`");
                found.help("give a relative path without `..`");
            }
            Scope::Server | Scope::Workspace => {}
        }
    }

    pub(super) fn repeating_datasource(datasource: &Datasource, report: &mut Report) {
        let only_new = datasource.producer().is_some() && datasource.spec.input().is_some_and(|input| !input.all);
        if datasource.spec.schedule.is_some() && !only_new {
            pool::warn_of_repeats(&datasource.outputs, "this datasource runs on a schedule", report);
        }
    }
}

fn input_keys(input: &InputSource, report: &mut Report) {
    let producers = [&input.parser, &input.datasource, &input.datapool].into_iter().flatten().count();
    if producers + usize::from(input.file.is_some()) != 1 {
        report
            .error("/inputData", "`inputData` needs exactly one of `file`, `parser`, `datasource` and `datapool`")
            .help("for no input, write `inputData: \"\"`");
        return;
    }
    if producers == 1 && input.fields.is_empty() {
        let found = report.error("/inputData", "`inputData` needs `fields`, because only listed fields reach a script");
        found.help("add them, as in `fields: [invoice, amount]`");
    }
    for (index, name) in input.fields.iter().enumerate().take(1000) {
        if input.fields[..index].contains(name) {
            report.error(&format!("/inputData/fields/{index}"), format!("`{name}` is listed twice")).help("remove one");
        }
    }
    report.only_with("/inputData/fields", producers == 1, "`parser`, `datasource` or `datapool`");
    report.only_with("/inputData/state", input.datapool.is_some(), "`datapool`");
    report.only_with("/inputData/all", input.datapool.is_some(), "`datapool`");
}

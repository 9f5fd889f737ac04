//! The rules for a FileParser.

use super::{Checker, fields, output_keys, pool, refuse_zero, scripts};
use crate::manifest::{self, AcknowledgeMode, FormatType, PostProcessing, ProcessFileMode};
use crate::workflow::report::Report;
use crate::workflow::{Hook, NodeKind, Parser};

const STATUS_FILE: &str = "%ScriptStatusFile%";

impl Checker<'_> {
    pub(super) fn parser(&self, parser: &Parser, report: &mut Report) {
        let spec = &parser.spec;
        refuse_zero(spec.polling_interval, "/pollingInterval", report);
        recognition(&spec.recognition, report);
        modes(spec, report);
        if spec.delta_publishing.is_some() {
            delta(parser, report);
        }
        folders(parser, report);
        let hooks = [
            ("/preScript", &spec.pre_script, &parser.pre_script),
            ("/postScript", &spec.post_script, &parser.post_script),
        ];
        for (pointer, script, hook) in hooks {
            if let (Some(script), Some(hook)) = (script, hook) {
                self.hook(script, hook, pointer, report);
            }
        }
        output_keys(&spec.outputs, report);
        fields::of_parser(parser, report);
    }

    fn hook(&self, script: &manifest::Script, hook: &Hook, pointer: &str, report: &mut Report) {
        let at = format!("{pointer}/script");
        let (program, file) = script.parts();
        if file.starts_with("command::") || file.is_empty() || program == Some("") {
            let found = report.error(&at, "`command::` needs a program and a file, with a comma between them");
            found.help("write it as in `command::/usr/bin/perl,scripts/check.pl`");
            return;
        }
        if hook.handler.is_none() {
            self.runs_directly(&hook.file, true, &at, report);
        }
        scripts::exists(&hook.file, &at, report);
        scripts::arguments(&script.args, 0, &format!("{pointer}/args"), report);
        refuse_zero(script.timeout, &format!("{pointer}/timeout"), report);
        let status = script.args.iter().position(|argument| argument == STATUS_FILE);
        if let Some(index) = status.filter(|index| pointer != "/preScript" || index + 1 < script.args.len()) {
            let message = format!("`{STATUS_FILE}` works only as the last argument of `preScript`");
            report.error(&format!("{pointer}/args/{index}"), message).help("move it there, or remove it");
        }
    }

    pub(super) fn idle_parser(&self, parser: &Parser, report: &mut Report) {
        let spec = &parser.spec;
        if parser.outputs.is_empty() && self.workflow.fed_by(NodeKind::Parser, &parser.name).is_empty() {
            report
                .warning("/name", format!("the records of `{}` go nowhere", parser.name))
                .help("add `outputs` with a `datapool` or a `directory`");
        }
        if spec.post_processing == PostProcessing::Leave && spec.delta_publishing.is_none() {
            pool::warn_of_repeats(&parser.outputs, "a file that is left is read again whenever it changes", report);
        }
    }
}

fn recognition(spec: &manifest::Recognition, report: &mut Report) {
    let parts =
        [("prefix", &spec.prefix), ("extension", &spec.extension), ("triggerExtension", &spec.trigger_extension)];
    let ways = [spec.file_name.is_some(), spec.regex.is_some(), parts.iter().any(|(_, part)| part.is_some())];
    if ways.into_iter().filter(|used| *used).count() > 1 {
        report
            .error("/recognition", "`recognition` mixes several ways to find a file")
            .help("use `fileName` alone, `regex` alone, or any of `prefix`, `extension` and `triggerExtension`");
    }
    for (key, text) in parts.into_iter().chain([("fileName", &spec.file_name)]) {
        let (Some(text), pointer) = (text, format!("/recognition/{key}")) else { continue };
        if text.contains(['/', '\\']) {
            report.error(&pointer, format!("`{key}` cannot hold a path")).help("put the folder in `inputDirectory`");
        } else if text.contains(['*', '?']) {
            let found = report.error(&pointer, format!("`{key}` takes no wildcards"));
            found.help(r"use `prefix` and `extension`, as in `{prefix: pay_, extension: csv}`, or a `regex`");
        } else if key.ends_with("xtension") && (text.contains([',', '|']) || text.trim_matches('.').is_empty()) {
            let found = report.error(&pointer, format!("`{key}` must be one extension"));
            found.help(r"for several, use a `regex` such as `.*\.(csv|txt)`");
        }
    }
    let bare = |extension: &Option<String>| extension.as_ref().map(|text| text.trim_start_matches('.').to_lowercase());
    if spec.extension.is_some() && bare(&spec.extension) == bare(&spec.trigger_extension) {
        report
            .error(
                "/recognition/triggerExtension",
                "a trigger file cannot have the extension of the file that it releases",
            )
            .help("give it one of its own, such as `trg`");
    }
}

fn modes(spec: &manifest::FileParser, report: &mut Report) {
    let counted = spec.process_file_mode == ProcessFileMode::NumberOfRecords;
    if counted && spec.number_of_records.is_none() {
        let found = report.error("/processFileMode", "NUMBER_OF_RECORDS needs `numberOfRecords`");
        found.help("say how many records make a job, as in `numberOfRecords: 100`");
    }
    report.only_with("/numberOfRecords", counted, "`processFileMode: NUMBER_OF_RECORDS`");
    if spec.acknowledge_mode == AcknowledgeMode::Client && spec.post_processing == PostProcessing::Leave {
        report
            .error("/acknowledgeMode", "`acknowledgeMode: CLIENT` cannot be used with `postProcessing: LEAVE`")
            .help("use `acknowledgeMode: AUTO`, or let the file be moved or deleted");
    }
    let moves = spec.post_processing == PostProcessing::Move && spec.delta_publishing.is_none();
    let condition = "`postProcessing: MOVE` and no `deltaPublishing`";
    report.only_with("/completionDirectory", moves, condition);
    report.only_with("/addTimestamp", moves || !spec.add_timestamp, condition);
}

fn delta(parser: &Parser, report: &mut Report) {
    let (spec, format) = (&parser.spec, parser.format.clone().unwrap_or_default());
    if spec.recognition.file_name.is_none() {
        let found = report.error("/deltaPublishing", "`deltaPublishing` follows one file, and needs its name");
        found.help("write `recognition: {fileName: …}`");
    }
    let mut fields = format.records.iter().flat_map(|record| &record.fields).chain(&format.fields);
    let removes = spec.post_processing != PostProcessing::Leave && report.has("/postProcessing");
    let forbidden = [
        (spec.acknowledge_mode == AcknowledgeMode::Client, "/acknowledgeMode", "`acknowledgeMode: CLIENT`"),
        (spec.process_file_mode == ProcessFileMode::FileBased, "/processFileMode", "`processFileMode: FILE_BASED`"),
        (spec.pre_script.is_some(), "/preScript", "`preScript`"),
        (spec.post_script.is_some(), "/postScript", "`postScript`"),
        (removes, "/postProcessing", "a `postProcessing` other than LEAVE"),
        (format.format_type == FormatType::Xlsx, "/format", "a workbook"),
        (fields.any(|field| field.equals.is_some()), "/format", "a format with `equals`"),
    ];
    for (_, pointer, what) in forbidden.into_iter().filter(|(used, ..)| *used) {
        let found = report.error(pointer, format!("{what} cannot be used with `deltaPublishing`"));
        found.help("a file that keeps growing is never complete and stays in place; remove one of the two");
    }
}

fn folders(parser: &Parser, report: &mut Report) {
    let folders = [
        ("inputDirectory", Some(&parser.input_directory)),
        ("workingDirectory", Some(&parser.working_directory)),
        ("completionDirectory", Some(&parser.completion_directory)),
        ("errorDirectory", Some(&parser.error_directory)),
        ("progressDirectory", parser.progress_directory.as_ref()),
    ];
    for (position, (key, folder)) in folders.iter().enumerate() {
        // Only these two are scanned and cleared, so the others may be shared.
        if let Some((other, _)) = folders[..position.min(2)].iter().find(|(_, other)| other == folder) {
            let found = report.error(&format!("/{key}"), format!("`{key}` is the same folder as `{other}`"));
            found.help("give it a folder of its own, or leave it to its default");
        }
    }
}

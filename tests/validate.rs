//! `validate`: which files it reads, how it reports, and what it refuses to read.

use std::fmt::Write;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::Desk;

const FLOW: &str = "
kind: FileParser
name: inbox
inputDirectory: inbox
outputs: [{datapool: invoices}]
---
kind: Datapool
name: invoices
";

#[test]
fn a_sound_workspace_needs_no_store_and_prints_no_data() {
    let desk = Desk::with_manifest(FLOW);
    let outcome = desk.run("validate").ok();
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("", "2 manifests are valid\n"));
    assert!(!desk.path(".nightdesk").exists() && !desk.path("manifests/inbox").exists());
}

#[test]
fn files_as_editors_save_them_are_read() {
    let saved = format!("\u{feff}# a comment\n---\n{FLOW}---\n# nothing\n").replace('\n', "\r\n");
    Desk::with_manifest(&saved).run("validate").ok().says("2 manifests");
    let desk = Desk::new();
    desk.write("manifests/a.yml", b"kind: Datapool\nname: a\ndescription: caf\xe9\n");
    desk.run("validate").exits(1).says("a.yml:3:17").says("save the file as UTF-8");
}

#[test]
fn hidden_entries_data_and_schemas_are_not_manifests() {
    let desk = Desk::with_manifest(FLOW);
    let intruder = "{kind: Automation, name: intruder, command: [cat]}";
    desk.write("manifests/inbox/dropped.yaml", intruder).write("manifests/inbox/done/old.yml", "{{{");
    desk.write("manifests/.github/ci.yaml", "on: push").write("manifests/.draft.yaml", "{{{");
    symlink("nowhere", desk.path("manifests/dead-link")).unwrap();
    symlink(".", desk.path("manifests/loop")).unwrap();
    desk.run("schema --out manifests/schemas").ok();
    desk.run("validate --strict").ok().says("2 manifests");
}

#[test]
fn a_dropped_file_cannot_pass_off_the_manifests_as_data() {
    let desk = Desk::new();
    desk.write("manifests/bank/flow.yaml", "{kind: FileParser, name: a, inputDirectory: ../inbox}");
    desk.write("manifests/inbox/dropped.yaml", "{kind: FileParser, name: b, inputDirectory: ../bank}");
    desk.run("validate").exits(1).says("`manifests/inbox/dropped.yaml` lies in");
}

#[test]
fn a_file_named_twice_is_read_once() {
    Desk::with_manifest(FLOW).run("validate manifests ./manifests/main.yaml").ok().says("2 manifests");
}

#[test]
fn a_missing_or_empty_folder_is_an_error() {
    let desk = Desk::new();
    desk.run("validate").exits(1).says("cannot read `manifests`");
    desk.write("manifests/notes.txt", "").run("validate").exits(1).says("there is no manifest in `manifests`");
}

#[test]
fn mistakes_in_many_files_come_in_one_run_and_in_order() {
    let desk = Desk::new();
    for number in 100..200 {
        desk.write(&format!("manifests/{number}.yaml"), format!("kind: Datapool\nname: p{number}\nactive: 1\n"));
    }
    let found = desk.run("validate --format json").exits(1).says("100 errors").json();
    let files: Vec<_> = found.iter().map(|one| one["file"].as_str().unwrap()).collect();
    assert_eq!(files, (100..200).map(|number| format!("manifests/{number}.yaml")).collect::<Vec<_>>());
}

#[test]
fn a_file_that_cannot_be_parsed_causes_no_false_errors_elsewhere() {
    let desk = Desk::with_manifest("{kind: FileParser, name: a, inputDirectory: in, outputs: [{datapool: b}]}");
    desk.write("manifests/pool.yaml", "kind: Datapool\nname: 'b\n");
    assert_eq!(desk.run("validate --format json").exits(1).json().len(), 1);
}

#[test]
fn json_and_github_give_the_place_in_characters() {
    let desk = Desk::new();
    desk.write("a,b.yaml", "kind: Datapool\nname: a\nschema: [{name: größe, tyep: TEXT}]\n");
    let message = "unknown key `tyep`; did you mean `type`?";
    assert_eq!(
        desk.run("validate --format json a,b.yaml").exits(1).json(),
        [json!({
            "file": "a,b.yaml", "line": 3, "column": 24, "message": message,
            "severity": "error", "help": null, "related": [],
        })]
    );
    let annotations = desk.run("validate --format github a,b.yaml").exits(1).stdout;
    assert_eq!(annotations, format!("::error file=a%2Cb.yaml,line=3,col=24::{message}\n"));
}

#[test]
fn warnings_fail_only_under_strict() {
    let desk = Desk::with_manifest("{kind: Datapool, name: spare}");
    desk.run("validate").ok().says("warning: nothing fills or drains");
    desk.run("validate --strict --format github").exits(1).prints("::warning file=manifests/main.yaml,line=1,col=24::");
}

#[test]
fn an_executable_needs_no_handler() {
    let desk = Desk::with_manifest("{kind: Datasource, name: a, scriptFile: export.bin, inputData: ''}");
    desk.write("manifests/export.bin", "").run("validate").exits(1).says("no handler for `.bin`");
    desk.write_executable("manifests/export.bin", "").run("validate --strict").ok();
}

#[test]
fn an_alias_bomb_is_refused() {
    let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..12 {
        writeln!(bomb, "a{level}: &a{level} [{}]", format!("*a{}, ", level - 1).repeat(9)).unwrap();
    }
    Desk::with_manifest(&bomb).run("validate").exits(1).says("expand to more than 32 MiB");
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(10_000));
    Desk::with_manifest(&wide).run("validate").exits(1).says("expand to more than 32 MiB");
    Desk::with_manifest("a: &a [*a]").run("validate").exits(1).says("inside its own anchor");
}

#[test]
fn deep_nesting_is_refused() {
    let mut through_aliases = "a0: &a0 []\n".to_owned();
    for level in 1..100 {
        writeln!(through_aliases, "a{level}: &a{level} [*a{}]", level - 1).unwrap();
    }
    for text in ["[".repeat(10_000), "{a: ".repeat(10_000), "- ".repeat(10_000), through_aliases] {
        Desk::with_manifest(&text).run("validate").exits(1).says("more than 64 levels deep");
    }
}

#[test]
fn the_size_limit_is_four_mebibytes() {
    let largest = format!("{FLOW}{}", "#".repeat((4 << 20) - FLOW.len()));
    Desk::with_manifest(&largest).run("validate").ok();
    Desk::with_manifest(&(largest + "#")).run("validate").exits(1).says("larger than 4 MiB");
}

#[test]
fn no_damage_to_a_manifest_makes_it_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    let desk = Desk::new();
    let pieces =
        ["é", "\n", "\r", "\t", " ", ":", "- ", "[", "}", "'", "\"", "&a ", "*a", "<<: ", "|", "? ", "~", "0", "/"];
    for number in 0..400 {
        let mut text: Vec<String> = crate::graph::CHAIN.chars().map(String::from).collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..text.len());
            text[at] = random.choice(pieces).unwrap().to_owned();
        }
        desk.write(&format!("manifests/{number}.yaml"), text.concat());
    }
    desk.run("validate").exits(1);
    desk.run("validate --format json").exits(1);
}

//! `nightdesk test`, and the Test manifest.

use serde_json::json;

use crate::support::Desk;

const WORKFLOW: &str = "
kind: FileParser
name: inbox
inputDirectory: inbox
settle: 1h
runsOn: [far-away]
outputs: [{datapool: work}]
---
kind: Datapool
name: work
trigger: NO_TASK_ACTIVE
defaultAutomation: bot
autoRetry: {maxAttempts: 2, backoff: 1h}
schema: [{name: id, unique: true}, {name: amount, type: DECIMAL}]
---
kind: Automation
name: bot
mode: ITEM
command: [sh, -c, 'test \"$KEY\" = sesame && test \"$HOST\" = erp']
env: {KEY: {fromEnv: ERP_KEY}, HOST: '${env:ERP_HOST}'}
outputs: [{directory: out, format: JSON}]
";

/// The keys of the Test begin on line 3.
fn desk(workflow: &str, test: &str) -> Desk {
    let desk = Desk::with_manifest(workflow);
    desk.write("manifests/main.test.yaml", format!("kind: Test\nname: the test{test}"));
    desk
}

#[test]
fn every_example_has_a_test_that_passes() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/manifests");
    let verdicts = Desk::new().run_args(&["test", examples, "-o", "json"]).ok().json();
    for folder in std::fs::read_dir(examples).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let is_its_own = |verdict: &serde_json::Value| {
            folder == std::path::Path::new(verdict["file"].as_str().unwrap()).parent().unwrap()
        };
        assert!(verdicts.iter().any(is_its_own), "{} has no Test", folder.display());
    }
}

#[test]
fn stand_ins_follow_their_replies_in_every_mode() {
    let test = r#"
steps:
  - bots:
      bot:
        - {when: amount > 100, outcome: BUSINESS_ERROR, message: too much}
        - {when: id = 'b', attempt: 1, outcome: SYSTEM_ERROR}
        - {when: id = 'c', outcome: NO_REPORT}
        - {output: {by: me}, map: {twice: amount * 2}}
    files: {inbox: [{name: a.csv, text: "id,amount\na,100.01\nb,9.50\nc,1\nd,x\n"}]}
    advance: 59m
    expect:
      loads: {inbox: [{added: 3, rejects: [{line: 5, code: BAD_VALUE}]}]}
      items: {work: {ERROR: 2, TIMEOUT: 1, PENDING: 1}}
      files: {out: [], inbox/done: [{name: a.csv}]}
  - advance: 24h
    expect:
      items:
        work:
          - {errorType: BUSINESS, message: much}
          - {errorType: SYSTEM, outcomeUnknown: false}
          - {errorType: SYSTEM, outcomeUnknown: true}
          - {state: DONE, attempt: 2, output: {by: me, twice: 19.00}}
      tasks: {bot: 2}
      files: {out: [{contains: '"by":"me"'}]}
"#;
    for mode in ["ITEM", "STREAM", "PLAIN", "MAESTRO"] {
        desk(&WORKFLOW.replace("ITEM", mode), test).run("test").ok().says("1 test passed");
    }
}

#[test]
fn a_wrong_expectation_fails_with_a_diff_and_its_line() {
    let test = "
steps:
  - items: {work: [{values: {id: a, amount: 1.50}}, {values: {id: \"<b>&\\x01\", amount: 2}}]}
    expect:
      items:
        work:
          - {state: DONE, values: {amount: 1.50}}
          - {state: DONE, values: {id: b}}
";
    let desk = desk(WORKFLOW, test);
    let outcome = desk.run("test --junit reports/junit.xml").exits(3).prints("manifests/main.test.yaml:9: ");
    outcome.prints("-{state: DONE, values: {id: b}}\n+{state: DONE, values: {id: \"<b>&\\u0001\"}}");
    let report = sxd_document::parser::parse(&desk.read("reports/junit.xml")).unwrap();
    let found = |path| sxd_xpath::evaluate_xpath(&report.as_document(), path).unwrap().string();
    assert_eq!(found("/testsuites/@failures"), "1");
    assert!(found("//testcase[@name = 'the test']/failure").contains("<b>&"));
}

#[test]
fn each_kind_of_expectation_can_fail() {
    for (expect, code, why) in [
        ("items: {work: []}", 3, "the Test lists 0, and found 1"),
        ("items: {work: {ERROR: 0}}", 3, "+{ERROR: 0, DONE: 1}"),
        ("items: {work: [{values: {amount: 1.5}}]}", 3, "1.50"),
        ("items: {work: [{values: {amount: null}}]}", 3, "1.50"),
        ("items: {work: [{message: anything}]}", 3, "+{message: null}"),
        ("loads: {inbox: [{rejects: [{line: 2}]}]}", 3, "+{rejects: []}"),
        ("tasks: {bot: 2}", 3, "+1"),
        ("pools: {work: STALLED}", 3, "+ACTIVE"),
        ("files: {out: [{contains: zebra}]}", 3, "zebra"),
        ("files: {typo: []}", 1, "no manifest puts files into `typo`"),
        ("items: {work: [{values: {amuont: null}}]}", 1, "did you mean `amount`?"),
    ] {
        let test = format!(
            "\nsteps: [{{files: {{inbox: [{{name: a.csv, rows: [[id, amount], [a, 1.50]]}}]}}, expect: {{{expect}}}}}]"
        );
        desk(WORKFLOW, &test).run("test").exits(code).prints(why);
    }
}

#[test]
fn validate_finds_mistakes_in_a_test_and_apply_ignores_them() {
    for (step, why) in [
        ("advance: 1h", "the last step expects nothing"),
        ("expect: {}", "`expect` must not be empty"),
        ("expect: {items: {work: [{}]}}", "must not be empty"),
        ("expect: {items: {work: [{stat: DONE}]}}", "unknown key `stat`"),
        ("expect: {items: {wrok: []}}", "there is no Datapool named `wrok`"),
        ("bots: {bot: [{when: 'a ='}]}, expect: {tasks: {bot: 0}}", "a ="),
        ("files: {inbox: [{name: ../a.csv, text: a}]}, expect: {tasks: {bot: 0}}", "with no folder"),
        ("files: {inbox: [{path: gone.csv}]}, expect: {tasks: {bot: 0}}", "there is no file `gone.csv`"),
    ] {
        let desk = desk(WORKFLOW, &format!("\nsteps: [{{{step}}}]")).with_env("ERP_HOST", "erp");
        desk.run("validate").exits(1).says(why);
        desk.run("test").exits(1).says(why);
        desk.run("apply").ok();
        std::fs::remove_file(desk.path("manifests/main.test.yaml")).unwrap();
        desk.run("plan --check").ok();
    }
}

#[test]
fn a_reply_that_names_an_unknown_field_ends_the_test() {
    let test =
        "\nsteps: [{bots: {bot: [{when: amuont > 1}]}, items: {work: [{values: {id: a}}]}, expect: {tasks: {bot: 1}}}]";
    desk(WORKFLOW, test).run("test").exits(1).prints("`amuont > 1` does not fit item 1");
}

#[test]
fn a_real_bot_gets_the_variables_and_secrets_of_the_test() {
    let test = "\nreal: [bot]\nsteps: [{items: {work: [{values: {id: a}}]}, expect: {items: {work: {DONE: 1}}}}]";
    desk(WORKFLOW, test).with_env("ERP_HOST", "erp").run("test").exits(1).prints("needs the variable `ERP_HOST`");
    desk(WORKFLOW, &format!("\nenv: {{ERP_HOST: erp, ERP_KEY: sesame}}{test}")).run("test").ok();
    desk(WORKFLOW, &format!("\nenv: {{ERP_HOST: erp, ERP_KEY: other}}{test}")).run("test").exits(3);
}

#[test]
fn a_bot_that_hangs_is_ended() {
    let workflow = WORKFLOW.replace("'test ", "'sleep 600; test ");
    let test = "\nenv: {ERP_HOST: erp, ERP_KEY: sesame}\nreal: [bot]
steps: [{items: {work: [{values: {id: a}}]}, expect: {tasks: {bot: 1}}}]";
    desk(&workflow, test).run("test --timeout 1s").exits(1).prints("the time ran out");
}

#[test]
fn real_folders_and_stores_are_left_alone() {
    let real = Desk::on_sqlite();
    real.write("in/waiting.csv", "id\nreal\n");
    let workflow = "
kind: FileParser
name: inbox
inputDirectory: REAL/in
workingDirectory: REAL/working
completionDirectory: ../../../../../../../..REAL/done
errorDirectory: REAL/error
progressDirectory: REAL/progress
outputs: [{directory: REAL/out}]
---
kind: Datasource
name: export
scriptText: touch REAL/ran
scriptType: sh
inputData: {file: REAL/missing}
debugPath: REAL/debug
outputs: [{directory: REAL/out}]";
    let test = r#"
steps:
  - files: {inbox: [{name: a.csv, text: "id\n1\n2,3\n"}]}
    datasources: {export: {text: "id\n4\n"}}
    expect:
      loads: {inbox: [{fileName: a.csv, added: 1, rejected: 1}], export: [{added: 1}]}
      files: {REAL/out: [{contains: <id>4}, {contains: <id>1}], REAL/done: [{name: a.csv}]}"#;
    let placed = |text: &str| text.replace("REAL/", &real.path("").display().to_string());
    let desk = desk(&placed(workflow), &placed(test));
    desk.run_args(&["test", "--store", &real.store()]).ok();
    let left = walkdir::WalkDir::new(real.path("")).min_depth(1).into_iter().map(|entry| entry.unwrap().into_path());
    assert_eq!(left.collect::<Vec<_>>(), [real.path("in"), real.path("in/waiting.csv")]);
    assert!(!desk.path(".nightdesk").exists());
}

#[test]
fn scripts_schedules_and_growing_files() {
    let workflow = "
kind: FileParser
name: inbox
inputDirectory: inbox
preScript: {script: missing.sh}
postScript: {script: missing.sh}
outputs: [{datapool: work}]
---
kind: FileParser
name: log
inputDirectory: log
recognition: {fileName: log.csv}
deltaPublishing: {}
outputs: [{datapool: work}]
---
kind: Datasource
name: export
scriptFile: missing.py
inputData: ''
schedule: '0 * * * *'
outputs: [{datapool: work}]
---
kind: Automation
name: nightly
command: [missing]
schedule: '0 2 * * *'
---
kind: Datapool
name: work";
    let test = r#"
steps:
  - {scripts: {inbox: {pre: SKIP}}, files: {inbox: [{name: a.csv, text: "id\n1\n"}]}}
  - {scripts: {inbox: {pre: FAILURE}}, files: {inbox: [{name: b.csv, text: "id\n2\n"}]}}
  - {scripts: {inbox: {post: FAILURE}}, files: {inbox: [{name: c.csv, text: "id\n3\n"}]}}
  - {files: {log: [{name: log.csv, text: "id\n4\n"}]}, advance: 1h}
  - files: {log: [{name: log.csv, text: "5\n", append: true}]}
    datasources: {export: {error: no connection}}
    bots: {nightly: [{outcome: SYSTEM_ERROR}]}
    advance: 1h
    expect:
      loads:
        inbox: [{state: SKIPPED}, {fault: SCRIPT_FAILED}, {state: LOADED, message: post script}]
        export: [{state: LOADED, records: 0}, {state: FAILED, message: no connection}]
      items: {work: [{values: {id: 3}}, {values: {id: 4}}, {values: {id: 5}}]}
      tasks: {nightly: {FAILED: 1}}"#;
    desk(workflow, test).with_env("TZ", "Asia/Tokyo").run("test").ok();
}

#[test]
fn tests_are_chosen_by_file_and_name_and_none_is_no_success() {
    Desk::with_manifest(WORKFLOW).run("test").exits(1).says("there is no manifest of `kind: Test`");
    let desk = desk(WORKFLOW, "\nsteps: [{expect: {tasks: {bot: 0}}}]");
    desk.write("manifests/more/other.test.yaml", "kind: Test\nname: another\nsteps: [{expect: {tasks: {bot: 0}}}]");
    assert_eq!(desk.column("test", "/name"), json!(["the test", "another"]));
    assert_eq!(desk.column("test manifests/more/other.test.yaml", "/name"), json!(["another"]));
    assert_eq!(desk.column("test --name TEST", "/name"), json!(["the test"]));
    desk.run("test --name zebra").exits(1).says("no Test's name holds `zebra`");
}

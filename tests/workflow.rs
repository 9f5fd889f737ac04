//! What manifests compile to, and how two revisions differ.

use std::path::Path;

use jiff::Timestamp;
use nightdesk::manifest::{EnvValue, Schedule, Secret, Span, Spec, time_zone};
use nightdesk::value::FieldType;
use nightdesk::workflow::{NodeKind, Recognition, Workflow, diff};
use serde_json::json;
use snapbox::{IntoData, assert_data_eq, str};

use crate::graph::CHAIN;
use crate::support::Desk;

fn load(yaml: &str) -> Workflow {
    let desk = Desk::with_manifest(yaml);
    Workflow::load(&[desk.path("manifests")]).unwrap_or_else(|found| panic!("{found}"))
}

#[test]
fn text_stays_as_it_was_written() {
    let workflow = load(
        "
kind: Automation
name: a
command: [run, NO, 007, 1.10, 5, true, 1e3, 0x1F, 1_000, !!str null]
parameters: {rate: 0.50, code: 007, countries: [US, NO], on: true, big: 123456789012345678901234}
---
kind: Format
name: f
records: [{name: r, match: {type: 01, sort: [1, 2.50]}, fields: [{name: type}, {name: sort}]}]
",
    );
    let spec = &workflow.automation("a").unwrap().spec;
    assert_eq!(spec.command, ["run", "NO", "007", "1.10", "5", "true", "1e3", "0x1F", "1_000", "null"]);
    assert_eq!(
        json!(spec.parameters),
        json!({"rate": 0.5, "code": "007", "countries": ["US", "NO"], "on": true, "big": "123456789012345678901234"})
    );
    let Some(Spec::Format(format)) = workflow.specs().next() else { panic!("formats come first") };
    assert_eq!(json!(format.records[0].matches), json!({"type": ["01"], "sort": ["1", "2.50"]}));
}

#[test]
fn a_key_overrides_what_is_merged_wherever_it_stands() {
    let workflow = load(
        "
kind: Datapool
name: a
schema:
  - &money {name: net, type: DECIMAL, required: true}
  - {<<: *money, name: tax}
  - {name: count, type: INTEGER, <<: [*money]}
",
    );
    let fields = workflow.pool("a").unwrap().spec.schema.iter();
    assert_eq!(
        fields.map(|field| (field.name.as_str(), field.field_type, field.required)).collect::<Vec<_>>(),
        [("net", FieldType::Decimal, true), ("tax", FieldType::Decimal, true), ("count", FieldType::Integer, true)]
    );
}

#[test]
fn variables_are_resolved_for_running_and_not_for_validating() {
    let workflow = load(
        "
kind: Automation
name: a
command: [cat]
env: {A: '<${env:CARGO_PKG_NAME}>', B: '${env:NIGHTDESK_NOT_SET:-b}'}
parameters: {deep: [{name: '${env:CARGO_PKG_NAME:-other}'}]}
",
    );
    let automation = workflow.automation("a").unwrap();
    assert_eq!(json!(automation.env), json!({"A": "<nightdesk>", "B": "b"}));
    assert_eq!(json!(automation.spec.parameters), json!({"deep": [{"name": "nightdesk"}]}));

    let desk = Desk::with_manifest("{kind: FileParser, name: a, inputDirectory: '${env:NIGHTDESK_NOT_SET}/in'}");
    desk.run("validate").ok();
    let refusal = Workflow::load(&[desk.path("manifests")]).unwrap_err().to_string();
    assert!(refusal.contains("`NIGHTDESK_NOT_SET` is not set"), "{refusal}");
}

#[test]
fn a_revision_moves_with_its_root() {
    let checkout = || {
        let desk = Desk::new();
        desk.write("one/bank/flow.yaml", CHAIN).write(
            "two/bot.yaml",
            "{kind: Automation, name: b, command: [./bot], env: {KEY: {fromFile: key.txt}, N: 1}}",
        );
        Workflow::load(&[desk.path("one"), desk.path("two/bot.yaml")]).unwrap()
    };
    let (here, there) = (checkout(), checkout());
    assert_ne!(here.root(), there.root());
    assert_eq!(here.digest(), there.digest());
    assert_ne!(here.digest(), load(CHAIN).digest());

    let stored = Workflow::from_json(&here.to_json(), "/srv").unwrap();
    assert_eq!(stored.digest(), here.digest());
    assert_eq!(stored.parser("inbox").unwrap().error_directory, Path::new("/srv/one/bank/inbox/error"));
    let (bot, secret) = (stored.automation("b").unwrap(), Secret::FromFile("/srv/two/key.txt".into()));
    assert_eq!(bot.program, Path::new("/srv/two/bot"));
    assert_eq!(stored.secrets().collect::<Vec<_>>(), [&secret]);
    assert_eq!(bot.env["KEY"], EnvValue::Secret(secret));
}

#[test]
fn the_graph_answers_what_feeds_what() {
    let workflow = load(CHAIN);
    let mut upstream: Vec<_> =
        workflow.upstream_of(NodeKind::Automation, "post").iter().map(|node| &node.name).collect();
    upstream.sort();
    assert_eq!(upstream, ["enrich", "inbox", "invoices"]);
    assert_eq!(workflow.fed_by(NodeKind::Parser, "inbox")[0].name, "enrich");
    assert!(workflow.fed_by(NodeKind::Datapool, "invoices").is_empty());
}

#[test]
fn a_parser_takes_its_fields_from_its_pools() {
    let fields = |keys: &str| {
        let workflow = load(&format!(
            "{{kind: FileParser, name: p, inputDirectory: in, {keys}}}
---
{{kind: Datapool, name: a, schema: [{{name: id, type: INTEGER}}]}}
---
{{kind: Datapool, name: b}}"
        ));
        workflow.parser("p").unwrap().reader.shape().records[0].fields.len()
    };
    assert_eq!(fields("outputs: [{datapool: a}, {datapool: b, map: {x: id}}, {directory: out}]"), 1);
    assert_eq!(fields("outputs: [{datapool: a}], format: {decimalMark: ','}"), 1);
    assert_eq!(fields("outputs: [{datapool: a}, {datapool: b}]"), 1);
    assert_eq!(fields("outputs: [{datapool: a}], processFileMode: FILE_BASED"), 0);
}

#[test]
fn recognition_takes_whole_names_and_passes_over_unfinished_files() {
    let names =
        ["a.csv", "A.CSV", "acsv", ".a.csv", "~$a.csv", "a.csv.part", "a.trg", "text1.txt", "old_text1.txt.bak"];
    let taken = |recognition: &str| {
        let workflow = load(&format!("{{kind: FileParser, name: p, inputDirectory: in, recognition: {recognition}}}"));
        let parser = workflow.parser("p").unwrap();
        names.into_iter().filter(|name| parser.recognition.matches(name)).collect::<Vec<_>>()
    };
    assert_eq!(taken("{}"), ["a.csv", "A.CSV", "acsv", "a.trg", "text1.txt", "old_text1.txt.bak"]);
    assert_eq!(taken("{extension: .csv}"), ["a.csv", "A.CSV"]);
    assert_eq!(taken("{prefix: a, triggerExtension: TRG}"), ["a.csv", "acsv"]);
    assert_eq!(taken("{fileName: a.csv}"), ["a.csv"]);
    assert_eq!(taken("{extension: part}"), ["a.csv.part"]);
    assert_eq!(taken(r"{regex: 'text\d\.txt|\p{Lu}+\.CSV'}"), ["A.CSV", "text1.txt"]);
}

#[test]
fn a_trigger_releases_its_file_by_either_name() {
    let workflow = load("{kind: FileParser, name: p, inputDirectory: in, recognition: {triggerExtension: trg}}");
    let recognition = &workflow.parser("p").unwrap().recognition;
    let releases = |trigger| {
        recognition.stem_of_trigger(trigger).is_some_and(|stem| Recognition::trigger_stems("x.csv").contains(&stem))
    };
    assert_eq!(["x.trg", "x.csv.TRG", "y.trg", "x.csv"].map(releases), [true, true, false, false]);
}

#[test]
fn listings_show_the_marked_fields_or_the_first_four() {
    let shown = |last: bool| {
        let fields = format!("[{{name: a}}, {{name: b}}, {{name: c}}, {{name: d}}, {{name: e, display: {last}}}]");
        let workflow = load(&format!("{{kind: Datapool, name: p, schema: {fields}}}"));
        workflow.pool("p").unwrap().spec.display_fields().map(|field| field.name.as_str()).collect::<String>()
    };
    assert_eq!([shown(false), shown(true)], ["abcd", "e"]);
}

#[test]
fn a_schedule_fires_once_on_both_nights_of_a_clock_change() {
    let after = |schedule: &str, start: &str| {
        let (schedule, zone): (Schedule, _) = (schedule.parse().unwrap(), time_zone("Europe/Berlin").unwrap());
        let mut time = start.parse::<Timestamp>().unwrap().as_millisecond();
        [(); 2].map(|()| {
            time = schedule.next_after(time, &zone).unwrap();
            Timestamp::from_millisecond(time).unwrap().to_string()
        })
    };
    assert_eq!(after("30 2 * * *", "2027-03-27T12:00:00Z"), ["2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]);
    assert_eq!(after("30 2 * * *", "2027-10-30T12:00:00Z"), ["2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"]);
    // Asked again during the repeated hour, as after a restart.
    assert_eq!(after("30 2 * * *", "2027-10-31T01:10:00Z")[0], "2027-11-01T01:30:00Z");
    assert_eq!(after("CRON_TZ=Asia/Tokyo 0 9 * * MON", "2027-01-03T23:59:59.999Z")[0], "2027-01-04T00:00:00Z");
}

#[test]
fn durations_read_back_as_they_print() {
    for (text, millis, printed) in [("500ms", 500, "500ms"), ("1h30m", 5_400_000, "90m"), ("24h", 86_400_000, "24h")] {
        let span: Span = text.parse().unwrap();
        assert_eq!((span.millis(), span.to_string().as_str()), (millis, printed));
    }
    assert!(["", "5", "s", "-1s", "1.5h", "5 s", "1w"].iter().all(|text| text.parse::<Span>().is_err()));
}

#[test]
fn a_difference_names_each_key() {
    let old = load(
        "
{kind: Datapool, name: a, retention: 90d, schema: [{name: id}, {name: amount}, {name: note}]}
---
{kind: Datapool, name: gone}
---
{kind: Datapool, name: same, consumptionPolicy: fifo, timeoutGrace: 1d}
---
{kind: Automation, name: bot, command: [cat], env: {A: 1, B: 2}, outputs: [{datapool: a}]}
",
    );
    let new = load(
        "
{kind: Datapool, name: a, autoRetry: {maxAttempts: 3}, schema: [{name: amount, type: DECIMAL}, {name: id}]}
---
{kind: Datapool, name: new}
---
{kind: Datapool, name: same}
---
{kind: Automation, name: bot, command: [cat, -n], env: {A: 1, B: 3}, outputs: [{datapool: a, when: id}]}
",
    );
    assert!(diff(&old, &old).is_empty());
    assert_data_eq!(
        diff(&old, &new).to_string(),
        str![[r#"
~ Datapool a
    + autoRetry: {"maxAttempts":3,"backoff":"1s","afterTimeout":false}
    ~ schema (order): ["[id]","[amount]"] -> ["[amount]","[id]"]
    ~ schema[amount].type: "TEXT" -> "DECIMAL"
    - schema[note]: {"name":"note","type":"TEXT","required":false,"unique":false,"display":false}
    - retention: "90d"
- Datapool gone
+ Datapool new
~ Automation bot
    ~ command: ["cat"] -> ["cat","-n"]
    ~ env.B: "2" -> "3"
    + outputs[0].when: "id"

"#]]
        .raw()
    );
}

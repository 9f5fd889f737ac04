//! `graph`, and what counts as a cycle.

use snapbox::{IntoData, assert_data_eq, str};

use crate::support::Desk;

pub const CHAIN: &str = r#"
kind: FileParser
name: inbox
inputDirectory: inbox
outputs:
  - {datapool: invoices, when: 'kind = "A" and total < 5'}
  - {directory: archive}
---
kind: Datasource
name: enrich
scriptText: cat "$1"
scriptType: sh
inputData: {parser: inbox, fields: [id]}
outputs: [{datapool: invoices}]
---
{kind: Datapool, name: invoices, trigger: no task active, defaultAutomation: post}
---
{kind: Automation, name: post, mode: ITEM, command: [cat], schedule: "0 6 * * *"}
"#;

#[test]
fn text_lists_the_nodes_by_layer() {
    assert_data_eq!(
        Desk::with_manifest(CHAIN).run("graph").ok().stdout,
        str![[r#"
parser inbox  (watches inbox)
  ├─▶ datasource enrich  (input)
  ├─▶ datapool invoices  (when kind = "A" and total < 5)
  └─▶ directory archive
datasource enrich
  └─▶ datapool invoices
directory archive
datapool invoices
  └─▶ automation post  (NO_TASK_ACTIVE)
automation post  (at 0 6 * * *)

"#]]
        .raw()
    );
}

#[test]
fn mermaid_escapes_its_labels() {
    assert_data_eq!(
        Desk::with_manifest(CHAIN).run("graph --format mermaid").ok().stdout,
        str![[r#"
flowchart LR
  n0[/"parser inbox<br>watches inbox"/]
  n1[/"datasource enrich"/]
  n2[("datapool invoices")]
  n3(["automation post<br>at 0 6 * * *"])
  n4["directory archive"]
  n2 -->|"NO_TASK_ACTIVE"| n3
  n0 -->|"input"| n1
  n0 -->|"when kind = #34;A#34; and total #60; 5"| n2
  n0 --> n4
  n1 --> n2

"#]]
        .raw()
    );
}

#[test]
fn dot_escapes_its_labels() {
    assert_data_eq!(
        Desk::with_manifest(CHAIN).run("graph --format dot").ok().stdout,
        str![[r#"
digraph nightdesk {
  rankdir=LR;
  n0 [shape=note, label="parser inbox\nwatches inbox"];
  n1 [shape=note, label="datasource enrich"];
  n2 [shape=cylinder, label="datapool invoices"];
  n3 [shape=box, label="automation post\nat 0 6 * * *"];
  n4 [shape=folder, label="directory archive"];
  n2 -> n3 [label="NO_TASK_ACTIVE"];
  n0 -> n1 [label="input"];
  n0 -> n2 [label="when kind = \"A\" and total < 5"];
  n0 -> n4;
  n1 -> n2;
}

"#]]
        .raw()
    );
}

#[test]
fn a_layer_is_the_longest_way_to_a_node() {
    let graph = Desk::with_manifest(CHAIN).run("graph --format json").ok().json().remove(0);
    let nodes = graph["nodes"].as_array().unwrap().iter();
    let layers: Vec<_> = nodes.map(|node| (node["name"].as_str().unwrap(), node["layer"].as_u64().unwrap())).collect();
    assert_eq!(layers, [("inbox", 0), ("enrich", 1), ("invoices", 2), ("post", 3), ("archive", 1)]);
}

#[test]
fn events_and_shared_names_make_no_cycle() {
    let desk = Desk::with_manifest(
        "
{kind: Settings, events: {datapool: alerts}}
---
{kind: Datapool, name: alerts, trigger: ALWAYS, defaultAutomation: alerts}
---
{kind: Automation, name: alerts, command: [cat], outputs: [{datapool: sent}]}
---
{kind: Datapool, name: sent}
---
{kind: FileParser, name: a, inputDirectory: in, recognition: {extension: csv}, outputs: [{directory: in}]}
",
    );
    desk.run("graph").ok().prints("datapool alerts  (gets the events)");
}

#[test]
fn a_datasource_that_reads_itself_is_a_cycle() {
    let own = "{kind: Datasource, name: a, scriptFile: a.sh, inputData: {datasource: a, fields: [id]}}";
    Desk::with_manifest(own).run("graph").exits(1).says("cycle: datasource a -> datasource a");
}

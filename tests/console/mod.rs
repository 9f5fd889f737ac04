//! The console: over plain HTTP, and in a real browser.

mod access;
mod pages;
mod visitor;
mod work;

use std::process::Command;

use crate::support::{Desk, Outcome, Runner};

const MANIFEST: &str = "
kind: Datapool
name: invoices
active: false
trigger: NO_TASK_ACTIVE
defaultAutomation: post
schema:
  - {name: invoice, required: true, unique: true}
  - {name: amount, type: DECIMAL, required: true}
  - {name: supplier}
  - {name: due, type: DATE}
---
kind: Automation
name: post
mode: ITEM
command: [sh, post.sh]
---
kind: Datapool
name: by hand
---
kind: Automation
name: wait
command: [sh, -c, 'echo \"<i>waiting</i>\"; exec sleep 600']
---
kind: FileParser
name: inbox
inputDirectory: inbox
settle: 10ms
outputs: [{datapool: invoices}]
";

/// It refuses the supplier `Nobody`.
const BOT: &str = "if grep -q Nobody; then echo 'no supplier <i>Nobody</i>' >&2; exit 65; fi";

fn running() -> (Desk, Runner) {
    let desk = Desk::with_manifest(MANIFEST);
    desk.write("manifests/post.sh", BOT);
    let runner = desk.start("manifests");
    (desk, runner)
}

#[test]
#[ignore = "needs Chromium and Playwright; scripts/test runs it"]
fn an_operator_works_through_a_morning_in_a_real_browser() {
    let python = std::env::var("NIGHTDESK_TEST_PYTHON").expect("NIGHTDESK_TEST_PYTHON names a Python with Playwright");
    let (desk, runner) = running();
    let link = desk.run("console").ok().stdout;
    let [viewer, operator] = ["VIEWER", "OPERATOR"].map(|role| desk.client(&runner, role).token);
    let mut journey = Command::new(python);
    journey.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/console/journey.py")).args([
        link.trim(),
        &viewer,
        &operator,
    ]);
    Outcome::of(journey.current_dir(desk.path(""))).ok();

    let items = desk.rows("items list invoices");
    let ends: Vec<_> = items
        .iter()
        .map(|item| [&item["values"]["invoice"], &item["state"]].map(|text| text.as_str().unwrap()))
        .collect();
    assert_eq!(
        ends,
        [["A-1", "DONE"], ["A-2", "DONE"], ["A-4", "ERROR"], ["A-4", "DONE"], ["B-2", "PENDING"], ["C-1", "CANCELED"]]
    );
}

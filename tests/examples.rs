//! The workspace in `manifests/`, and the examples in the manual.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::Desk;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    files.map(|file| (file.path().strip_prefix(folder).unwrap().into(), std::fs::read(file.path()).unwrap())).collect()
}

fn fresh_clone() -> Desk {
    let desk = Desk::new();
    for (name, content) in files_under(&Path::new(PROJECT).join("manifests")) {
        desk.write(&format!("manifests/{}", name.display()), content);
    }
    desk
}

/// The fenced blocks of one language on a page.
fn blocks(page: &Path, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(Path::new(PROJECT).join(page)).unwrap();
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect()
}

#[test]
fn the_examples_run_once_and_leave_the_checkout_clean() {
    let desk = fresh_clone();
    let checkout = files_under(&desk.path("manifests"));
    desk.run("validate --strict").ok();
    desk.run("run --once manifests").ok().prints("invoice-inbox");
    assert_eq!(desk.column("items list invoices", "/state"), json!(["DONE", "DONE", "DONE", "DONE", "ERROR", "DONE"]));
    assert_eq!(desk.rows("items list payments --state DONE").len(), 4);
    assert_eq!(desk.column("items list receipts --state DONE", "/values/amount"), json!(["2500.00", "480.15"]));
    assert_eq!(desk.column("items list debits --state DONE", "/priority"), json!([0, 9]));
    assert_eq!(
        desk.column("items list alerts --state DONE", "/values/type"),
        json!(["LOAD_FINISHED", "LOAD_FINISHED"])
    );

    desk.run("run --once manifests").ok().prints("nothing to do");
    assert!(files_under(&desk.path("manifests")) == checkout);
}

#[test]
fn the_manuals_bots_work() {
    for (mode, program) in ["ITEM", "STREAM"].into_iter().zip(blocks("docs/bots.md".as_ref(), "python")) {
        let desk = Desk::with_bot("trigger: NO_TASK_ACTIVE", &format!("mode: {mode}"), "exec python3 bot.py");
        desk.write("manifests/bot.py", program).add(&["invoice=A amount=1"]).run("run --once").ok();
        assert_eq!(desk.states(), json!(["DONE"]));
    }
}

#[test]
fn the_readmes_manifest_prints_what_the_readme_shows() {
    let block = |language| blocks("README.md".as_ref(), language).swap_remove(0);
    let desk = Desk::with_manifest(&block("yaml"));
    desk.write("manifests/post_invoice.py", "").write("manifests/inbox/a.csv", "invoice,amount\nA,1\nB,2\nA,1\nC,3\n");
    desk.run("run --once manifests").ok().prints(&block("text"));
}

#[test]
fn the_hr_export_queues_only_what_has_changed() {
    let desk = fresh_clone();
    desk.run("apply manifests/hr").ok();
    desk.run("reload hr-export").ok();
    desk.write("manifests/hr/positions.json", desk.read("manifests/hr/positions.json").replace("0420", "0430"));
    desk.run("reload hr-export").ok();
    assert_eq!(
        desk.column("items list position-changes", "/values/position"),
        json!(["00412", "00587", "00603", "00587"])
    );
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let files = files_under(&Path::new(PROJECT).join("docs")).into_keys();
    files.filter(|file| file.extension() == Some("md".as_ref())).map(|page| Path::new("docs").join(page))
}

/// A block may lean on manifests that it does not show, so only names that it cannot find are let pass.
#[test]
fn the_manuals_manifests_are_valid() {
    let mut checked = 0;
    for page in pages() {
        for block in blocks(&page, "yaml").iter().filter(|block| block.starts_with("kind:")) {
            let found = Desk::with_manifest(block).run("validate --format json").json();
            let is_fault = |one: &&serde_json::Value| {
                one["severity"] == "error" && !one["message"].as_str().unwrap().starts_with("there is no ")
            };
            assert_eq!(found.iter().find(is_fault), None, "in {}:\n{block}", page.display());
            checked += 1;
        }
    }
    assert!(checked >= 10, "only {checked} blocks were found");
}

#[test]
fn the_manuals_links_lead_somewhere() {
    let link = regex::Regex::new(r"\]\(([\w./-]+)[#)]").unwrap();
    for page in pages().chain(["README.md".into()]).map(|page| Path::new(PROJECT).join(page)) {
        for target in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            assert!(page.with_file_name(&target[1]).exists(), "{} links to {}", page.display(), &target[1]);
        }
    }
}

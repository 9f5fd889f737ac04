//! Holds what an office has come to against what was put into it.
//!
//! It knows the product only as a user does: by its commands, its folders, and what the bots wrote down.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::fs;

use serde_json::{Value, json};

use super::office::{Delivery, HEADER, Kind, Office, PARSERS, WORKED_POOLS};
use crate::support::wait_until;

const COUNTS: [&str; 5] = ["records", "added", "duplicates", "filtered", "rejected"];

/// Names only the differences, since the lists are long.
#[track_caller]
fn assert_same<T: Ord + Debug>(what: &str, found: impl IntoIterator<Item = T>, due: impl IntoIterator<Item = T>) {
    let mut surplus = BTreeMap::new();
    for (entry, step) in found.into_iter().map(|it| (it, 1)).chain(due.into_iter().map(|it| (it, -1))) {
        *surplus.entry(entry).or_insert(0) += step;
    }
    let wrong: Vec<_> = surplus.iter().filter(|(_, surplus)| **surplus != 0).take(20).collect();
    assert!(wrong.is_empty(), "{what}: these are too many (+) or lost (-): {wrong:?}");
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn key(item: &Value) -> String {
    text(&item["values"]["key"])
}

fn is_taken(kind: Kind) -> bool {
    !matches!(kind, Kind::Skip | Kind::Bad)
}

impl Delivery {
    fn receipt(&self) -> [usize; 5] {
        let count = |wanted| self.records.iter().filter(|(_, kind)| *kind == wanted).count();
        let (all, twice, skip, bad) = (self.records.len(), count(Kind::Twice), count(Kind::Skip), count(Kind::Bad));
        [all + twice, all - skip - bad, twice, skip, bad]
    }
}

fn sum(receipts: impl Iterator<Item = [usize; 5]>) -> [usize; 5] {
    receipts.fold([0; 5], |sum, receipt| std::array::from_fn(|at| sum[at] + receipt[at]))
}

impl Office {
    /// Finishes the work, and checks all of it.
    pub fn audit(&mut self) {
        self.finish();
        let status = self.audit_status();
        let pools = status["datapools"].as_array().unwrap().iter().map(|pool| {
            let items = self.desk.rows(&format!("items list {}", text(&pool["name"])));
            for (state, count) in pool["counts"].as_object().unwrap() {
                let rows = items.iter().filter(|item| item["state"] == *state).count();
                assert_eq!(*count, rows, "the count of {state} in {}", pool["name"]);
            }
            (text(&pool["name"]), items)
        });
        let pools: HashMap<_, _> = pools.collect();
        self.audit_receipts();
        self.audit_items(&pools);
        self.audit_bots(&pools);
        self.audit_outputs(&pools);
        self.audit_inputs();
        for state in ["RUNNING", "PENDING"] {
            assert_eq!(self.desk.rows(&format!("tasks list --state {state}")), [Value::Null; 0]);
        }
    }

    /// What must hold at any moment at which no runner is up.
    pub fn audit_status(&self) -> Value {
        let status = self.status_at_rest();
        let list = |name: &str| status[name].as_array().unwrap().iter();
        let waiting = list("automations").filter(|bot| bot["pending"] != 0 || bot["unwritten"] != 0);
        let queued = list("datasources").filter(|source| source["queued"] != 0 || source["failed"] != 0);
        for entry in list("datapools").chain(list("parsers")).chain(waiting).chain(queued) {
            assert!(entry["reason"].is_string(), "`status` gives no reason for {entry}");
        }
        let numbers = |side| list("datapools").filter_map(move |pool| pool["name"].as_str()?.strip_prefix(side));
        assert_same("the pools of one revision", numbers("first-"), numbers("second-"));
        status
    }

    fn delivered(&self, source: &str) -> impl Iterator<Item = &Delivery> {
        self.deliveries.iter().filter(move |delivery| delivery.source == source)
    }

    fn keys(&self, source: &str, is_wanted: fn(Kind) -> bool) -> impl Iterator<Item = String> {
        let records = self.delivered(source).flat_map(|delivery| &delivery.records);
        records.filter(move |(_, kind)| is_wanted(*kind)).map(|(key, _)| key.clone())
    }

    fn audit_receipts(&self) {
        let loads = self.desk.rows("loads list");
        let of = |source: &'static str| loads.iter().filter(move |load| load["source"] == source);
        let receipt = |load: &Value| COUNTS.map(|count| load[count].as_u64().unwrap() as usize);
        for source in ["bank", "keyed", "left", "split", "client", "imported"] {
            let state = |file: &Delivery| if file.records.is_empty() { "FAILED" } else { "LOADED" }.to_owned();
            let found = of(source).map(|load| (text(&load["fileName"]), text(&load["state"]), receipt(load)));
            assert_same(
                "loads",
                found,
                self.delivered(source).map(|file| (file.name.clone(), state(file), file.receipt())),
            );
        }
        let passed_on = self.keys("bank", |kind| kind != Kind::Bad).count();
        let booked = self.desk.pool("posted")["counts"]["PENDING"].as_u64().unwrap() as usize;
        for (source, due) in [
            ("delta", sum(self.delivered("delta").map(Delivery::receipt))),
            ("enrich", [passed_on, passed_on, 0, 0, 0]),
            ("archive", [passed_on, passed_on, 0, 0, 0]),
            ("book", [booked, booked, 0, 0, 0]),
        ] {
            assert_eq!(sum(of(source).map(receipt)), due, "the receipts of `{source}`");
            assert_eq!(of(source).find(|load| load["state"] == "LOADING"), None);
        }
    }

    fn audit_items(&self, pools: &HashMap<String, Vec<Value>>) {
        let firsts = |pool: &str| pools[pool].iter().filter(|item| item["parent"].is_null()).map(key);
        let filled = ["payments", "keys", "bulk", "orders", "ticks", "imported"];
        for (pool, source) in filled.into_iter().zip(["bank", "keyed", "left", "client", "delta", "imported"]) {
            assert_same(pool, firsts(pool), self.keys(source, is_taken));
        }
        for pool in ["enriched", "archived"] {
            assert_same(pool, firsts(pool), self.keys("bank", |kind| kind != Kind::Bad));
        }
        for pool in ["posted", "booked"] {
            assert_same(pool, firsts(pool), pools["payments"].iter().filter(|item| item["state"] == "DONE").map(key));
        }
    }

    /// Each item reached a bot once and ended as the bot said, or else it was left for a person to settle.
    fn audit_bots(&self, pools: &HashMap<String, Vec<Value>>) {
        let mut seen = HashMap::new();
        for line in self.desk.read("manifests/seen").lines() {
            let item: Value = serde_json::from_str(line).unwrap();
            assert_eq!(seen.insert(item["id"].clone(), key(&item)), None, "a bot was given this again: {item}");
        }
        for (pool, failures) in WORKED_POOLS.into_iter().zip([1, 2, 0]) {
            for item in &pools[pool] {
                let (is_settled, was_seen) =
                    (self.settled.contains(&item["id"].as_i64().unwrap()), seen.remove(&item["id"]));
                assert!(was_seen.map_or(is_settled, |seen| seen == key(item)), "no bot had {item}");
                let due = match item["values"]["kind"].as_str().unwrap() {
                    "refuse" if !is_settled => json!(["ERROR", "BUSINESS", 0]),
                    "fail" if !is_settled && item["attempt"].as_i64() <= Some(failures) => {
                        json!(["ERROR", "SYSTEM", 1])
                    }
                    _ => json!(["DONE", null, 0]),
                };
                let children = pools[pool].iter().filter(|other| other["parent"] == item["id"]).count();
                assert_eq!(json!([item["state"], item["errorType"], children]), due, "{item}");
            }
        }
        assert!(seen.is_empty(), "bots had items that the store has lost: {seen:?}");
        for id in self.desk.read("manifests/acknowledged").lines() {
            assert!(!self.settled.contains(&id.parse().unwrap()), "the acknowledged report of item {id} was lost");
        }
    }

    /// The name and content of every file under a folder, hidden ones too.
    fn files(&self, folder: &str) -> Vec<(String, String)> {
        let entries = walkdir::WalkDir::new(self.path(folder)).into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(|file| (file.file_name().display().to_string(), fs::read_to_string(file.path()).unwrap())).collect()
    }

    fn audit_outputs(&self, pools: &HashMap<String, Vec<Value>>) {
        let paid = pools["payments"].iter().filter(|item| item["state"] == "DONE").map(key).collect();
        for (folder, pattern, due) in [
            (
                "copies",
                r#"^\{"key":"(\w+)","kind":"\w+","amount":7\}\n$"#,
                self.keys("bank", is_taken).collect::<Vec<_>>(),
            ),
            ("pieces", r"(?s)^<\?xml.*<key>(\w+)</key>.*</FileParser>\n$", self.keys("split", is_taken).collect()),
            ("receipts", r"^key,kind,amount\n(\w+),\w+,7\n$", paid),
        ] {
            let whole = regex::Regex::new(pattern).unwrap();
            let found = self.files(folder).into_iter().map(|(name, content)| {
                assert!(!name.starts_with('.'), "`{name}` is left in `{folder}`");
                whole.captures(&content).unwrap_or_else(|| panic!("`{name}` is not whole: {content}"))[1].to_owned()
            });
            assert_same(folder, found, due);
        }
    }

    /// Each file is where it belongs, as it came, and nothing else is anywhere.
    fn audit_inputs(&self) {
        let files = |sources: &'static [&str], is_sound: bool| {
            let all = sources.iter().flat_map(|source| self.delivered(source));
            all.filter(move |file| file.records.is_empty() != is_sound)
                .map(|file| (file.name.clone(), file.text.clone()))
        };
        assert_same("far", self.files("far"), files(&["bank"], true));
        assert_same("done", self.files("done"), files(&["split", "client"], true));
        assert_same("left", self.files("left"), files(&["left"], true));
        assert_same("delta", self.files("delta").into_iter().map(|(name, _)| name), ["growing.csv".to_owned()]);

        let (reasons, others): (Vec<_>, Vec<_>) =
            self.files("error").into_iter().partition(|(name, _)| name.ends_with(".error.json"));
        let explained = reasons.iter().map(|(name, _)| name.trim_end_matches(".error.json"));
        assert_same("reasons", explained, others.iter().map(|(name, _)| name.as_str()));
        let (rejects, failed): (Vec<_>, Vec<_>) = others.into_iter().partition(|(name, _)| name.contains(".rejected-"));
        assert_same("failed files", failed, files(&["bank"], false));
        let rejected =
            rejects.iter().flat_map(|(_, rows)| rows.strip_prefix(HEADER).unwrap().lines().map(str::to_owned));
        let bad = PARSERS.into_iter().flat_map(|parser| self.keys(parser, |kind| kind == Kind::Bad));
        assert_same("rejects", rejected, bad.map(|key| format!("{key},bad,many")));

        for folder in ["bank", "keyed", "split", "client", "../.nightdesk/spool"] {
            assert_eq!(self.files(folder), [], "in `{folder}`");
        }
        let entries =
            |folder: &str| self.path(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let working = PARSERS.map(|parser| format!("{parser}/.working"));
        assert_same(
            "working folders",
            working.iter().map(String::as_str).chain(["work", "far/work"]).flat_map(entries),
            [],
        );
        // A killed runner's guard clears up after it, in its own time.
        wait_until("the temporary folder is empty", || entries("tmp").next().is_none());
    }
}

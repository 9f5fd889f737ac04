//! The workspace of `office/main.yaml`, what was put into it, and what its operator does after a fault.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Desk, wait_until};

const FILES: [(&str, &str); 6] = [
    ("main.yaml", include_str!("office/main.yaml")),
    ("item.sh", include_str!("office/item.sh")),
    ("stream.sh", include_str!("office/stream.sh")),
    ("plain.sh", include_str!("office/plain.sh")),
    ("repeat.sh", "cat \"$1\""),
    ("nothing.sh", ""),
];
pub const HEADER: &str = "key,kind,amount\n";
pub const PARSERS: [&str; 6] = ["bank", "keyed", "left", "split", "client", "delta"];
pub const WORKED_POOLS: [&str; 3] = ["payments", "orders", "ticks"];

/// What is to become of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Good,
    /// Its bot reports a BUSINESS error.
    Refuse,
    /// Its bot reports a SYSTEM error at first.
    Fail,
    /// No output takes it.
    Skip,
    /// Its amount is no number.
    Bad,
    /// It stands twice in its file.
    Twice,
}

/// A file, or what was appended to one. One without records lacks a column.
pub struct Delivery {
    pub source: &'static str,
    pub name: String,
    pub text: String,
    pub records: Vec<(String, Kind)>,
}

pub struct Office {
    pub desk: Desk,
    pub random: fastrand::Rng,
    pub deliveries: Vec<Delivery>,
    /// The items whose outcome was unknown, and which the operator reported as DONE.
    pub settled: BTreeSet<i64>,
    /// On another file system, so that files have to be copied there.
    _far: TempDir,
}

impl Office {
    pub fn new(case: usize) -> Self {
        Self::at(Desk::new(), case, |_| ())
    }

    /// `furnish` comes before anything is written to the store or to the folders.
    pub fn at(desk: Desk, case: usize, furnish: impl FnOnce(&Desk)) -> Self {
        let (far, temporary) = (TempDir::new_in("/dev/shm").unwrap(), desk.path("manifests/tmp"));
        let desk = desk.with_env("TMPDIR", temporary.to_str().unwrap());
        for (name, text) in FILES {
            desk.write(&format!("manifests/{name}"), text);
        }
        for folder in PARSERS.into_iter().chain(["tmp"]) {
            fs::create_dir(desk.path("manifests").join(folder)).unwrap();
        }
        std::os::unix::fs::symlink(far.path(), desk.path("manifests/far")).unwrap();
        furnish(&desk);
        desk.write("manifests/delta/growing.csv", HEADER)
            .write("manifests/seen", "")
            .write("manifests/acknowledged", "");
        desk.run("apply").ok();
        let random = fastrand::Rng::with_seed(super::seed() << 32 | case as u64);
        Self { desk, random, deliveries: Vec::new(), settled: BTreeSet::new(), _far: far }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.desk.path("manifests").join(name)
    }

    /// A file for each parser with every kind of record in it, and a file that cannot be read.
    pub fn feed(&mut self) {
        use Kind::{Bad, Fail, Good, Refuse, Skip, Twice};
        self.deliver("bank", &[Good, Refuse, Fail, Skip, Bad], 2);
        self.deliver("bank", &[], 0);
        self.deliver("keyed", &[Good, Twice, Skip, Bad], 20);
        self.deliver("left", &[Good, Skip, Bad], 20);
        self.deliver("split", &[Good, Skip, Bad], 2);
        self.deliver("client", &[Good, Refuse, Fail, Skip, Bad], 4);
        self.deliver("delta", &[Good, Skip, Bad], 1);
    }

    /// Files that take several commits each.
    pub fn feed_much(&mut self) {
        self.deliver("left", &vec![Kind::Good; 21_000], 0);
        self.deliver("split", &[Kind::Good; 300], 0);
    }

    /// One record of each of `kinds`, and up to `more` of them again. Gives the file's name.
    pub fn deliver(&mut self, source: &'static str, kinds: &[Kind], more: usize) -> String {
        let (number, mut kinds) = (self.deliveries.len(), kinds.to_vec());
        for _ in 0..self.random.usize(..=more) {
            kinds.push(kinds[self.random.usize(..kinds.len())]);
        }
        self.random.shuffle(&mut kinds);
        let records: Vec<_> = (1..).zip(kinds).map(|(line, kind)| (format!("k{number}x{line}"), kind)).collect();
        let mut rows = String::new();
        for (key, kind) in &records {
            for _ in 0..=u8::from(*kind == Kind::Twice) {
                writeln!(rows, "{key},{kind},{}", if *kind == Kind::Bad { "many" } else { "7" }).unwrap();
            }
        }
        let name = format!("{source}-{number:05}.csv");
        let text = if records.is_empty() { format!("wrong,columns\n{number},1\n") } else { format!("{HEADER}{rows}") };
        if source == "delta" {
            let mut growing = File::options().append(true).open(self.path("delta/growing.csv")).unwrap();
            growing.write_all(rows.as_bytes()).unwrap();
        } else {
            let (hidden, path) = (format!("manifests/{source}/.arriving"), self.path(source).join(&name));
            fs::rename(self.desk.write(&hidden, &text).path(&hidden), &path).unwrap();
            if source == "keyed" {
                fs::write(path.with_extension("trg"), "").unwrap();
            }
        }
        self.deliveries.push(Delivery { source, name: name.clone(), text, records });
        name
    }

    /// Gives the command that imports a new file.
    pub fn plan_import(&mut self, records: usize) -> String {
        let kinds = [vec![Kind::Good; records], vec![Kind::Bad]].concat();
        format!("items import imported manifests/imported/{}", self.deliver("imported", &kinds, 0))
    }

    /// Declares one more pair of pools. A revision has both or neither.
    pub fn plan_revision(&self) -> String {
        let number = self.deliveries.len();
        let pools = format!("{{kind: Datapool, name: first-{number}}}\n---\n{{kind: Datapool, name: second-{number}}}");
        self.desk.write(&format!("manifests/pair-{number}.yaml"), pools);
        "apply".into()
    }

    /// A killed runner counts as alive for as long as a child that it was just starting shares its lock.
    pub fn status_at_rest(&self) -> Value {
        let mut status = Value::Null;
        wait_until("no runner is up", || {
            status = self.desk.row("status");
            status["runners"][0].is_null()
        });
        status
    }

    /// Reports the items whose outcome is unknown.
    pub fn settle(&mut self) {
        for pool in WORKED_POOLS {
            for item in self.desk.rows(&format!("items list {pool} --state TIMEOUT")) {
                self.desk.run(&format!("items done {}", item["id"])).ok();
                self.settled.insert(item["id"].as_i64().unwrap());
            }
        }
    }

    /// With no runner up, does what `status` and `loads list` ask for until all is worked off.
    pub fn finish(&mut self) {
        self.status_at_rest();
        let loads = self.desk.rows("loads list");
        for Delivery { name, .. } in self.deliveries.iter().filter(|delivery| delivery.source == "imported") {
            if !loads.iter().any(|load| load["fileName"] == *name && load["state"] == "LOADED") {
                self.desk.run(&format!("items import imported manifests/imported/{name}")).exits(3);
            }
        }
        // Under CLIENT, a file's failed jobs wait for the next start.
        for run in 1.. {
            self.settle();
            let outcome = self.desk.run("run --once");
            assert!(matches!(outcome.code, Some(0 | 3)) && run < 6, "the work does not end: {outcome:#?}");
            if self.desk.row("status")["parsers"].as_array().unwrap().iter().all(|it| it["unacknowledged"] == 0) {
                break;
            }
        }
        self.desk.run("reload book").ok();
    }

    /// Whether the runner has loaded every record that was dropped, and its bots have had them all.
    pub fn has_caught_up(&self) -> bool {
        let status = self.desk.row("status");
        let all = |list: &str, holds: &dyn Fn(&Value) -> bool| status[list].as_array().unwrap().iter().all(holds);
        let loads = self.desk.rows("loads list");
        let read = loads.iter().filter(|load| load["kind"] == "PARSER" && load["state"] == "LOADED");
        let dropped = self.deliveries.iter().filter(|delivery| delivery.source != "imported");
        read.map(|load| load["rejected"].as_u64().unwrap() as usize).sum::<usize>()
            == dropped.flat_map(|file| &file.records).filter(|(_, kind)| *kind == Kind::Bad).count()
            && loads.iter().all(|load| load["state"] != "LOADING")
            && all("automations", &|bot| bot["running"] == 0 && bot["pending"] == 0 && bot["unwritten"] == 0)
            && all("parsers", &|parser| parser["blocked"] == false && parser["waitingFiles"] == 0)
    }

    #[track_caller]
    pub fn catch_up(&self) {
        wait_until("the runner has caught up", || self.has_caught_up());
    }
}

impl Drop for Office {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("seed {}; `status` says:\n{}", super::seed(), self.desk.run("status").stdout);
        }
    }
}

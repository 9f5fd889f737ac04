//! Dropped files, imports and their loads.

mod client;
mod columns;
mod crashes;
mod delta;
mod folders;
mod imports;
mod intake;
mod jobs;
mod receipts;
mod rejects;
mod runners;
mod scripts;
mod spelled;

use std::fmt::Write as _;
use std::io::Write as _;

use serde_json::{Value, json};

use crate::support::{Desk, Outcome, wait_until};

const TYPED: &str = "schema: [{name: id, required: true}, {name: amount, type: INTEGER}]";
const EVENTS: &str = "---\nkind: Datapool\nname: events\n---\nkind: Settings\nevents: {datapool: events}";

/// The parser `inbox` with these further keys, which fills the pool `work`. Further manifests may follow `pool`.
fn manifest(parser: &str, pool: &str) -> String {
    let defaults = ["inputDirectory: in", "settle: 0s", "outputs: [{datapool: work}]"];
    let unset = defaults.into_iter().filter(|line| !parser.contains(line.split(' ').next().unwrap()));
    let defaults = unset.collect::<Vec<_>>().join("\n");
    format!("kind: FileParser\nname: inbox\n{defaults}\n{parser}\n---\nkind: Datapool\nname: work\n{pool}\n")
}

fn desk(parser: &str, pool: &str) -> Desk {
    let desk = Desk::with_manifest(&manifest(parser, pool));
    std::fs::create_dir(desk.path("manifests/in")).unwrap();
    desk
}

/// A file with a row for each of these ids.
fn numbered(ids: std::ops::RangeInclusive<usize>) -> String {
    ids.fold("id,amount\n".into(), |mut text, id| {
        writeln!(text, "{id},1").unwrap();
        text
    })
}

impl Desk {
    /// Puts a file into the input folder, whole at once.
    fn deliver(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.write("manifests/in/.arriving", content);
        std::fs::rename(self.path("manifests/in/.arriving"), self.path(&format!("manifests/in/{name}"))).unwrap();
        self
    }

    fn append(&self, name: &str, text: &str) {
        let file = std::fs::File::options().create(true).append(true).open(self.path(&format!("manifests/in/{name}")));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn once(&self) -> Outcome {
        self.run("run --once manifests")
    }

    /// As a user whom the modes of files bind, even if the tests run as root.
    fn once_without_privileges(&self) -> Outcome {
        Outcome::of(&mut self.unprivileged(&["run", "--once", "manifests"]))
    }

    /// Runs a command until it is killed at `point`, and has its lease run out.
    #[track_caller]
    fn crash_at(&self, point: &str, line: &str) {
        let mut command = self.command(&line.split(' ').collect::<Vec<_>>());
        let outcome = Outcome::of(command.env("NIGHTDESK_CRASH_AT", point));
        assert_eq!(outcome.code, None, "`{point}` was not reached: {outcome:?}");
        self.expire_leases();
    }

    fn on_postgres(&self, statement: &str) {
        if self.store().starts_with("postgres") {
            postgres::Client::connect(&self.store(), postgres::NoTls).unwrap().batch_execute(statement).unwrap();
        }
    }

    /// Every file under a folder beside the manifests, hidden ones too.
    fn files_in(&self, folder: &str) -> Vec<String> {
        let root = self.path("manifests").join(folder);
        let entries = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        files.map(|file| file.path().strip_prefix(&root).unwrap().display().to_string()).collect()
    }

    /// The `id` of each item in `work`, oldest first.
    #[track_caller]
    fn ids(&self) -> Value {
        self.column("items list work", "/values/id")
    }

    #[track_caller]
    fn wait_for_ids(&self, ids: &[&str]) {
        wait_until("the rows are loaded", || self.ids().as_array().unwrap().len() >= ids.len());
        assert_eq!(self.ids(), json!(ids));
    }

    #[track_caller]
    fn parser(&self) -> Value {
        self.row("status")["parsers"][0].clone()
    }

    #[track_caller]
    fn wait_for_reason(&self, reason: &str) {
        wait_until(reason, || self.parser()["reason"].as_str().is_some_and(|given| given.contains(reason)));
    }

    /// Records, added, duplicates, filtered and rejected.
    #[track_caller]
    fn receipt(&self, load: i64) -> [i64; 5] {
        let load = self.row(&format!("loads show {load}"));
        ["records", "added", "duplicates", "filtered", "rejected"].map(|key| load[key].as_i64().unwrap())
    }

    #[track_caller]
    fn event_types(&self) -> Value {
        self.column("items list events", "/values/type")
    }
}

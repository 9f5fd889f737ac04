use std::cell::Cell;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use nightdesk::manifest::Span;
use serde_json::Value;
use tempfile::TempDir;

use super::Outcome;
use super::database::{Database, Server};

/// A scratch workspace, which is the working directory of every command.
pub struct Desk {
    folder: TempDir,
    /// The store, when the suite runs on PostgreSQL.
    database: Option<Database>,
    env: Vec<(String, String)>,
    clock_shift: Cell<i64>,
}

impl Desk {
    pub fn new() -> Self {
        Self { database: Database::of_the_suite(), ..Self::on_sqlite() }
    }

    /// For a test about SQLite itself, whatever the rest of the suite runs on.
    pub fn on_sqlite() -> Self {
        Self { folder: TempDir::new().unwrap(), database: None, env: Vec::new(), clock_shift: Cell::new(0) }
    }

    /// A workspace whose store is on `server`, whatever the rest of the suite runs on.
    pub fn on(server: &Server) -> Self {
        Self { database: Some(Database::on(&server.url)), ..Self::on_sqlite() }
    }

    /// Sets a variable for every command.
    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// What `--store` would be given.
    pub fn store(&self) -> String {
        self.database.as_ref().map_or_else(|| self.path(".nightdesk").display().to_string(), Database::url)
    }

    /// Spares a test the wait for the lease of a runner that it has killed.
    pub fn expire_leases(&self) {
        if let Some(database) = &self.database {
            let mut client = postgres::Client::connect(&database.url(), postgres::NoTls).unwrap();
            client.batch_execute("UPDATE runners SET lease_until = 0").unwrap();
        }
    }

    /// Moves the time of every command, running ones too.
    pub fn advance(&self, span: &str) {
        self.shift_clock(self.clock_shift.get() + span.parse::<Span>().unwrap().millis());
    }

    /// Sets the time of every command, from where it runs on.
    pub fn set_time(&self, time: &str) {
        self.shift_clock(time.parse::<jiff::Timestamp>().unwrap().as_millisecond() - nightdesk::clock::real_time());
    }

    fn shift_clock(&self, millis: i64) {
        self.clock_shift.set(millis);
        self.write(".clock.new", millis.to_string());
        fs::rename(self.path(".clock.new"), self.path(".clock")).unwrap();
    }

    /// A workspace whose `manifests/main.yaml` holds `yaml`.
    pub fn with_manifest(yaml: &str) -> Self {
        let desk = Self::new();
        desk.write("manifests/main.yaml", yaml);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn write_executable(&self, name: &str, content: &str) -> &Self {
        self.write(name, content);
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.command_under(&[], args)
    }

    /// As a user whom the modes of files bind, even if the tests run as root.
    pub fn unprivileged(&self, args: &[&str]) -> Command {
        let mut command = self.command(args);
        // SAFETY: the closure makes only system calls. They drop the capabilities that override modes and owners.
        unsafe {
            command.pre_exec(|| {
                for capability in 1..=3 {
                    libc::prctl(libc::PR_CAPBSET_DROP, capability, 0, 0, 0);
                }
                Ok(())
            });
        }
        command
    }

    /// `wrapper` is a program that starts another, such as `strace`, with its own arguments.
    pub fn command_under(&self, wrapper: &[&str], args: &[&str]) -> Command {
        let words = [wrapper, &[env!("CARGO_BIN_EXE_nightdesk")], args].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env("NIGHTDESK_CLOCK_SHIFT", self.path(".clock")).env("NIGHTDESK_USER", "tester");
        command.env("NIGHTDESK_STORE", self.database.as_ref().map(Database::url).unwrap_or_default());
        command.envs(self.env.iter().cloned());
        command
    }

    /// Runs a command line whose arguments hold no spaces.
    pub fn run(&self, line: &str) -> Outcome {
        self.run_args(&line.split_whitespace().collect::<Vec<_>>())
    }

    pub fn run_args(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    /// The rows that a command prints with `-o json`.
    #[track_caller]
    pub fn rows(&self, line: &str) -> Vec<Value> {
        self.run(&format!("{line} -o json")).ok().json()
    }

    /// The only row that a command prints with `-o json`.
    #[track_caller]
    pub fn row(&self, line: &str) -> Value {
        let [row] = self.rows(line).try_into().unwrap_or_else(|rows| panic!("`{line}` printed {rows:?}"));
        row
    }

    /// What a JSON pointer finds in each row that a command prints, as one array.
    #[track_caller]
    pub fn column(&self, line: &str, pointer: &str) -> Value {
        self.rows(line).iter().map(|row| row.pointer(pointer).cloned().unwrap_or_default()).collect()
    }

    /// A pool's entry in `status`.
    #[track_caller]
    pub fn pool(&self, name: &str) -> Value {
        let status = self.row("status");
        status["datapools"].as_array().unwrap().iter().find(|pool| pool["name"] == name).unwrap().clone()
    }
}

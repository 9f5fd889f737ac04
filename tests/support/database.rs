use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use postgres::{Client, NoTls};
use tempfile::TempDir;

use super::Outcome;

/// A schema of its own on the server that `NIGHTDESK_TEST_POSTGRES` names, made when it is first needed.
pub struct Database {
    server: String,
    schema: OnceLock<String>,
}

impl Database {
    /// `scripts/test` runs the suite twice: without that variable, and with it.
    pub fn of_the_suite() -> Option<Self> {
        std::env::var("NIGHTDESK_TEST_POSTGRES").ok().as_deref().map(Self::on)
    }

    pub fn on(server: &str) -> Self {
        Self { server: server.into(), schema: OnceLock::new() }
    }

    pub fn url(&self) -> String {
        let schema = self.schema.get_or_init(|| {
            let schema = format!("test_{}", fastrand::u64(..));
            Client::connect(&self.server, NoTls).unwrap().batch_execute(&format!("CREATE SCHEMA {schema}")).unwrap();
            schema
        });
        format!("{}?options=-csearch_path%3D{schema}", self.server)
    }
}

/// A PostgreSQL that one test has to itself, and may restart.
pub struct Server {
    folder: TempDir,
    pub url: String,
}

impl Server {
    pub fn start() -> Self {
        Self::start_in(TempDir::new().unwrap(), &[])
    }

    pub fn start_in(folder: TempDir, settings: &[&str]) -> Self {
        let url = script("start", folder.path(), settings).ok().stdout.trim().into();
        Self { folder, url }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Ends it as a crash would.
    pub fn crash(&self) {
        script("stop", self.folder(), &["immediate"]).ok();
    }

    pub fn recover(&self) {
        script("start", self.folder(), &[]).ok();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        script("stop", self.folder(), &["immediate"]);
    }
}

fn script(action: &str, folder: &Path, arguments: &[&str]) -> Outcome {
    Outcome::of(
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres")).arg(action).arg(folder).args(arguments),
    )
}

use std::sync::OnceLock;

use postgres::{Client, NoTls};

/// A schema of its own on the server that `NIGHTDESK_TEST_POSTGRES` names, made when it is first needed.
pub struct Database {
    server: String,
    schema: OnceLock<String>,
}

impl Database {
    /// `scripts/test` runs the suite twice: without that variable, and with it.
    pub fn of_the_suite() -> Option<Self> {
        std::env::var("NIGHTDESK_TEST_POSTGRES").ok().map(|server| Self { server, schema: OnceLock::new() })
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

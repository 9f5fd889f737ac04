//! Script datasources, run by real interpreters.

mod chains;
mod crashes;
mod pools;
mod scripts;
mod turns;

use serde_json::Value;

use crate::support::Desk;

/// A datasource that runs `NAME.sh`, and sends its records to the pool `NAME-out`.
fn stage(name: &str, input: &str, keys: &str) -> String {
    format!(
        "---\nkind: Datapool\nname: {name}-out\n---\nkind: Datasource\nname: {name}\nscriptFile: {name}.sh\n\
         inputData: {input}\noutputs: [{{datapool: {name}-out}}]\n{keys}\n"
    )
}

impl Desk {
    /// A workspace with the one datasource `feed`.
    fn with_feed(keys: &str, script: &str) -> Self {
        let desk = Self::with_manifest(&stage("feed", "''", keys));
        desk.script("feed", script);
        desk
    }

    fn script(&self, name: &str, text: &str) -> &Self {
        self.write(&format!("manifests/{name}.sh"), text)
    }

    /// The field `n` of the items that a stage has added.
    #[track_caller]
    fn numbers(&self, stage: &str) -> Value {
        self.column(&format!("items list {stage}-out"), "/values/n")
    }

    #[track_caller]
    fn load_states(&self, source: &str) -> Value {
        self.column(&format!("loads list --source {source}"), "/state")
    }

    #[track_caller]
    fn datasource(&self, name: &str) -> Value {
        self.row("status")["datasources"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
    }

    fn has(&self, name: &str) -> bool {
        self.path(&format!("manifests/{name}")).exists()
    }
}

/// Shell that waits until there is a file called `name`.
fn gate(name: &str) -> String {
    format!("while [ ! -e {name} ]; do sleep 0.02; done")
}

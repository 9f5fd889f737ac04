//! A checked set of manifests, compiled for running.
//!
//! Only this module builds a `Workflow`, so whoever holds one may rely on it: every name in it resolves, every
//! expression parses, and data flows through it without a loop. Paths in the compiled parts are absolute; those in a
//! `spec` are as written, relative to the resource's `folder`.

mod check;
mod compile;
mod diff;
mod draw;
mod graph;
mod implied;
mod output;
mod recognition;
mod report;
mod resources;
mod unmanaged;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use diff::{Action, Change, Difference, KeyChange, diff};
pub use draw::Drawing;
pub use graph::{Edge, Graph, Node, NodeKind};
pub use output::{NotBefore, Output, Priority, Target};
pub use recognition::Recognition;
pub use resources::{Automation, Credential, Datasource, Hook, Parser, Pool, Test};

pub use crate::manifest::Diagnostics;
use crate::manifest::{self, Kind, Secret, Severity, Spec, Variables, Workspace};

/// What a revision stores of one manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Resource {
    /// The manifest's folder, relative to the root.
    folder: PathBuf,
    spec: Spec,
}

#[derive(Debug, Default)]
pub struct Workflow {
    root: PathBuf,
    /// In the order of kinds and names, so that moving a manifest within its folder changes nothing.
    resources: Vec<Resource>,
    settings: manifest::Settings,
    settings_folder: PathBuf,
    pools: IndexMap<String, Arc<Pool>>,
    automations: IndexMap<String, Arc<Automation>>,
    parsers: IndexMap<String, Arc<Parser>>,
    datasources: IndexMap<String, Arc<Datasource>>,
    credentials: IndexMap<String, Arc<Credential>>,
    /// The datasources that take their input from each parser, datasource and pool.
    readers: HashMap<(NodeKind, String), Vec<Arc<Datasource>>>,
    /// The pools of each automation.
    worked_by: HashMap<String, Vec<Arc<Pool>>>,
    secrets: IndexSet<Secret>,
    /// In the order in which they are written. They are no part of a revision.
    tests: Vec<Test>,
    warnings: Diagnostics,
    time_zone: OnceLock<TimeZone>,
    graph: OnceLock<Graph>,
}

impl Workflow {
    pub fn empty() -> Self {
        Self::default()
    }

    /// Reads and checks the manifests under `paths`, with `${env:…}` taken from the environment.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Self, Diagnostics> {
        Self::read(paths, Variables::Resolved)
    }

    /// The same checks with no environment. The result is for looking at, not for running.
    pub fn validate(paths: &[impl AsRef<Path>]) -> Result<Self, Diagnostics> {
        Self::with_variables(paths, &IndexMap::new())
    }

    /// As `validate`, with these values for `${env:…}`.
    pub fn with_variables(paths: &[impl AsRef<Path>], given: &IndexMap<String, String>) -> Result<Self, Diagnostics> {
        Self::read(paths, Variables::Given(given))
    }

    fn read(paths: &[impl AsRef<Path>], variables: Variables) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        let workspace = Workspace::read(paths, variables, &mut found);
        let workflow = check::workspace(workspace, &mut found);
        found.sort();
        if found.count(Severity::Error) > 0 { Err(found) } else { Ok(Self { warnings: found, ..workflow }) }
    }

    /// The text of a revision. It holds no secret's value, and not the root.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.resources).expect("a folder's name has been checked to be text")
    }

    /// Compiles a stored revision again. It was checked when it was applied.
    pub fn from_json(json: &str, root: impl Into<PathBuf>) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        let resources = serde_json::from_str(json).unwrap_or_else(|error| {
            found
                .add(Severity::Error, None, format!("cannot read the applied revision: {error}"))
                .help("apply it anew");
            Vec::new()
        });
        let workflow = compile::workflow(root.into(), resources, &[], &mut found);
        if found.count(Severity::Error) > 0 { Err(found) } else { Ok(workflow) }
    }

    /// Equal for the same manifests, wherever they are checked out.
    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(self.to_json()))
    }

    /// The deepest folder that holds all of the paths that it was read from.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// Every manifest, in the order of kinds and names.
    pub fn specs(&self) -> impl ExactSizeIterator<Item = &Spec> {
        self.resources.iter().map(|resource| &resource.spec)
    }

    /// A copy of every manifest, each with its absolute folder.
    pub fn placed_specs(&self) -> impl Iterator<Item = (PathBuf, Spec)> {
        self.resources.iter().map(|resource| (self.root.join(&resource.folder), resource.spec.clone()))
    }

    /// A variant for a rehearsal: `placed_specs` with other paths and commands, which the checks need not see again.
    pub fn with_specs(&self, mut specs: Vec<(PathBuf, Spec)>) -> Result<Self, Diagnostics> {
        specs.sort_by(|(_, one), (_, other)| (one.kind(), one.name()).cmp(&(other.kind(), other.name())));
        let resources = specs.into_iter().map(|(folder, spec)| Resource { folder, spec }).collect();
        let mut found = Diagnostics::default();
        let workflow = compile::workflow(self.root.clone(), resources, &[], &mut found);
        if found.count(Severity::Error) > 0 { Err(found) } else { Ok(workflow) }
    }

    /// None after `load`, which passes them over.
    pub fn tests(&self) -> &[Test] {
        &self.tests
    }

    pub fn pool(&self, name: &str) -> Option<&Arc<Pool>> {
        self.pools.get(name)
    }

    pub fn automation(&self, name: &str) -> Option<&Arc<Automation>> {
        self.automations.get(name)
    }

    pub fn parser(&self, name: &str) -> Option<&Arc<Parser>> {
        self.parsers.get(name)
    }

    pub fn datasource(&self, name: &str) -> Option<&Arc<Datasource>> {
        self.datasources.get(name)
    }

    pub fn credential(&self, name: &str) -> Option<&Arc<Credential>> {
        self.credentials.get(name)
    }

    pub fn pools(&self) -> impl ExactSizeIterator<Item = &Arc<Pool>> {
        self.pools.values()
    }

    pub fn automations(&self) -> impl ExactSizeIterator<Item = &Arc<Automation>> {
        self.automations.values()
    }

    pub fn parsers(&self) -> impl ExactSizeIterator<Item = &Arc<Parser>> {
        self.parsers.values()
    }

    pub fn datasources(&self) -> impl ExactSizeIterator<Item = &Arc<Datasource>> {
        self.datasources.values()
    }

    pub fn credentials(&self) -> impl ExactSizeIterator<Item = &Arc<Credential>> {
        self.credentials.values()
    }

    pub fn settings(&self) -> &manifest::Settings {
        &self.settings
    }

    pub fn time_zone(&self) -> &TimeZone {
        self.time_zone.get_or_init(|| {
            let named = self.settings.time_zone.as_deref().and_then(|name| manifest::time_zone(name).ok());
            named.unwrap_or_else(TimeZone::system)
        })
    }

    /// The program that runs a type of script: a name to look for in `PATH`, or an absolute path.
    pub fn handler_for(&self, script_type: &str) -> Option<PathBuf> {
        let mut handlers = self.settings.script_handlers.iter();
        let (_, program) = handlers.find(|(known, _)| known.eq_ignore_ascii_case(script_type))?;
        Some(resources::program(&self.settings_folder, program))
    }

    /// Every secret that is declared anywhere, with absolute paths.
    pub fn secrets(&self) -> impl ExactSizeIterator<Item = &Secret> {
        self.secrets.iter()
    }

    /// The datasources whose `inputData` names this parser, datasource or pool.
    pub fn fed_by(&self, kind: NodeKind, name: &str) -> &[Arc<Datasource>] {
        self.readers.get(&(kind, name.to_owned())).map_or(&[], Vec::as_slice)
    }

    /// The pools whose `defaultAutomation` this is.
    pub fn pools_of(&self, automation: &str) -> &[Arc<Pool>] {
        self.worked_by.get(automation).map_or(&[], Vec::as_slice)
    }

    /// Everything from which data can reach this resource, however many steps away.
    pub fn upstream_of(&self, kind: NodeKind, name: &str) -> Vec<&Node> {
        self.graph().upstream_of(kind, name)
    }

    pub fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| Graph::of(self))
    }

    /// The position in `resources`.
    fn position(&self, kind: Kind, name: &str) -> Option<usize> {
        self.resources.binary_search_by_key(&(kind, name), |known| (known.spec.kind(), known.spec.name())).ok()
    }
}

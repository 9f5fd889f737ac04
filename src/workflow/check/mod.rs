//! Everything that a schema cannot say: names, combinations of keys, the fields along each edge, and loops.
//!
//! One run finds every mistake. A check stays silent where an earlier mistake has hidden what it needs to know.

mod automation;
mod datasource;
mod fields;
mod names;
mod parser;
mod pool;
mod scripts;
mod test;

use super::report::Report;
use super::{Resource, Test, Workflow, compile};
use crate::format::Reader;
use crate::manifest::{self, Diagnostics, Document, Kind, Secret, Severity, Span, Spec, Workspace};

pub(super) fn workspace(mut workspace: Workspace, found: &mut Diagnostics) -> Workflow {
    let mut specs: Vec<_> = workspace.documents.iter_mut().map(|document| document.spec.take()).collect();
    let declared = names::declared(&workspace.documents, found);
    if !workspace.incomplete {
        names::check_references(&workspace.documents, &declared, found);
    }
    let positions: Vec<_> = declared.iter().filter(|((kind, _), _)| *kind != Kind::Test).map(|(_, at)| at).collect();
    let sound = positions.iter().filter_map(|&position| {
        let document = &workspace.documents[*position];
        let folder = document.folder.strip_prefix(&workspace.root).ok()?.to_owned();
        Some((document, Resource { folder, spec: specs[*position].take()? }))
    });
    let (documents, resources): (Vec<_>, _) = sound.unzip();
    let whole = !workspace.incomplete && documents.len() == positions.len();
    let workflow = compile::workflow(workspace.root, resources, &documents, found);
    let checker = Checker { workflow: &workflow, documents: &documents, whole };
    for (spec, document) in workflow.specs().zip(&documents) {
        checker.manifest(spec, &mut Report { document: Some(document), found });
        checker.variables(document, found);
    }
    checker.cycles(found);
    if found.count(Severity::Error) == 0 {
        checker.loose_ends(found);
    }
    for (spec, document) in specs.iter().zip(&workspace.documents) {
        if let Some(Spec::Test(test)) = spec {
            checker.test(test, document, &mut Report { document: Some(document), found });
        }
    }
    let tests = specs.into_iter().zip(workspace.documents).filter_map(|(spec, document)| match spec? {
        Spec::Test(spec) => Some(Test { spec: *spec, document }),
        _ => None,
    });
    Workflow { tests: tests.collect(), ..workflow }
}

struct Checker<'a> {
    workflow: &'a Workflow,
    /// The document of each of the workflow's resources.
    documents: &'a [&'a Document],
    /// Every manifest could be read, so what the workflow lacks was not declared.
    whole: bool,
}

impl Checker<'_> {
    fn manifest(&self, spec: &Spec, report: &mut Report) {
        let (workflow, name) = (self.workflow, spec.name());
        match spec {
            Spec::Datapool(_) => self.pool(&workflow.pools[name], report),
            Spec::Automation(_) => self.automation(&workflow.automations[name], report),
            Spec::FileParser(_) => self.parser(&workflow.parsers[name], report),
            Spec::Datasource(_) => self.datasource(&workflow.datasources[name], report),
            Spec::Settings(settings) => self.settings(settings, report),
            Spec::Format(format) => Reader::problems_of(format).into_iter().for_each(|one| report.problem("", one)),
            Spec::Credential(credential) => one_home(credential, report),
            Spec::Test(_) => unreachable!("a Test is no resource"),
        }
    }

    fn document(&self, kind: Kind, name: &str) -> Option<&Document> {
        self.workflow.position(kind, name).map(|position| self.documents[position])
    }

    /// A variable's value is stored and shown, which a secret's must never be.
    fn variables(&self, document: &Document, found: &mut Diagnostics) {
        for (name, place) in &document.variables {
            if self.workflow.secrets.contains(&Secret::FromEnv(name.clone())) {
                found
                    .error(place.clone(), format!("`{name}` holds a secret, and `${{env:{name}}}` would store it"))
                    .help(format!("pass it under `env` as `{{fromEnv: {name}}}`"));
            }
        }
    }

    fn cycles(&self, found: &mut Diagnostics) {
        let graph = self.workflow.graph();
        for cycle in graph.cycles() {
            let mut steps = cycle.iter().filter_map(|edge| {
                let (kind, name, pointer) = &edge.origin;
                let label = format!("{} feeds {}", graph.nodes[edge.from], graph.nodes[edge.to]);
                Some((self.document(*kind, name)?.place(pointer), label))
            });
            let Some((place, label)) = steps.next() else { continue };
            let path = std::iter::once(cycle[0].from).chain(cycle.iter().map(|edge| edge.to));
            let path: Vec<_> = path.map(|node| graph.nodes[node].to_string()).collect();
            let error = found.error(place, format!("data would go round in a cycle: {}", path.join(" -> ")));
            error.label(label).help("break one of these edges; to run an item again, use the pool's `autoRetry`");
            for (place, label) in steps {
                error.see(place, label);
            }
        }
    }

    /// Warnings about how the manifests hang together, which any error could make wrong.
    fn loose_ends(&self, found: &mut Diagnostics) {
        for (spec, document) in self.workflow.specs().zip(self.documents) {
            let report = &mut Report { document: Some(document), found };
            match spec {
                Spec::Datapool(spec) => self.idle_pool(spec, report),
                Spec::FileParser(spec) => self.idle_parser(&self.workflow.parsers[&spec.name], report),
                Spec::Datasource(spec) => Self::repeating_datasource(&self.workflow.datasources[&spec.name], report),
                _ => {}
            }
        }
    }
}

fn refuse_zero(span: Span, pointer: &str, report: &mut Report) {
    if span.millis() == 0 {
        let key = pointer.rsplit('/').next().unwrap_or_default();
        report
            .error(pointer, format!("`{key}` must be longer than zero"))
            .help("lengthen it, or leave it to its default");
    }
}

/// A credential's secrets are either named by its manifest or kept by the store.
fn one_home(credential: &manifest::Credential, report: &mut Report) {
    report.only_with("/secrets", !credential.unmanaged, "`unmanaged: false`");
    if !credential.unmanaged && credential.secrets.is_empty() {
        report
            .error("/name", "this credential has no secrets")
            .help("list them under `secrets`, or write `unmanaged: true` to set them through the API");
    }
}

/// The keys of each output that go together.
fn output_keys(outputs: &[manifest::Output], report: &mut Report) {
    for (index, output) in outputs.iter().enumerate() {
        let at = |key: &str| format!("/outputs/{index}/{key}");
        if output.datapool.is_some() == output.directory.is_some() {
            report
                .error(&at("directory"), "an output needs exactly one of `datapool` and `directory`")
                .help("for two destinations, write two entries, each starting with `- `");
            continue;
        }
        report.only_with(&at("format"), output.directory.is_some(), "`directory`");
        report.only_with(&at("priority"), output.datapool.is_some(), "`datapool`");
        report.only_with(&at("notBefore"), output.datapool.is_some(), "`datapool`");
    }
}

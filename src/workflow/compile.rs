//! From specs to the parts of a workflow. It runs for every command, so it does no more than running needs.
//!
//! It also runs on manifests that have mistakes, so that `check` can find the rest: a name that resolves to nothing
//! is passed over here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::implied::Implied;
use super::report::Report;
use super::resources::program;
use super::{Automation, Credential, Datasource, Hook, Output, Parser, Pool, Recognition, Resource, Workflow};
use crate::format::{self, Reader};
use crate::manifest::{
    self, Diagnostics, Document, EnvValue, FormatRef, Kind, ProcessFileMode, Scope, Secret, Spec, normalized,
};

/// `documents` is empty, or holds the document of each resource.
pub(super) fn workflow(
    root: PathBuf,
    resources: Vec<Resource>,
    documents: &[&Document],
    found: &mut Diagnostics,
) -> Workflow {
    let mut workflow = Workflow { root, resources, ..Workflow::default() };
    // Everything else looks up the settings and the pools.
    let (first, then): (Vec<_>, Vec<_>) = (0..workflow.resources.len())
        .partition(|index| matches!(workflow.resources[*index].spec.kind(), Kind::Settings | Kind::Datapool));
    for index in first.into_iter().chain(then) {
        let Resource { folder, spec } = workflow.resources[index].clone();
        let folder = normalized(&workflow.root.join(folder));
        workflow.add(spec, folder, &mut Report { document: documents.get(index).copied(), found });
    }
    workflow
}

impl Workflow {
    fn add(&mut self, spec: Spec, folder: PathBuf, report: &mut Report) {
        let name = spec.name().to_owned();
        match spec {
            Spec::Settings(spec) => (self.settings, self.settings_folder) = (*spec, folder),
            Spec::Datapool(spec) => {
                let sequence_key = spec.sequence_key.as_ref().and_then(|text| report.expression("/sequenceKey", text));
                let pool = Arc::new(Pool { name: name.clone(), spec: *spec, folder, sequence_key });
                if let Some(automation) = &pool.spec.default_automation {
                    self.worked_by.entry(automation.clone()).or_default().push(pool.clone());
                }
                self.pools.insert(name, pool);
            }
            Spec::Automation(spec) => {
                let automation = Automation {
                    name: name.clone(),
                    program: program(&folder, spec.command.first().map_or("", String::as_str)),
                    env: self.add_env(&spec.env, &folder),
                    outputs: Output::compile_all(&spec.outputs, &folder, self, report),
                    spec: *spec,
                    folder,
                };
                self.automations.insert(name, Arc::new(automation));
            }
            Spec::FileParser(spec) => {
                let parser = self.compile_parser(*spec, folder, report);
                self.parsers.insert(name, Arc::new(parser));
            }
            Spec::Datasource(spec) => {
                let datasource = Arc::new(self.compile_datasource(*spec, folder, report));
                if let Some((kind, producer, _)) = datasource.producer() {
                    self.readers.entry((kind, producer.to_owned())).or_default().push(datasource.clone());
                }
                self.datasources.insert(name, datasource);
            }
            Spec::Credential(spec) => {
                let secrets = spec.secrets.iter().map(|(key, secret)| (key.clone(), self.add_secret(secret, &folder)));
                let credential = Credential { name: name.clone(), secrets: secrets.collect(), spec: *spec, folder };
                self.credentials.insert(name, Arc::new(credential));
            }
            Spec::Format(_) | Spec::Test(_) => {}
        }
    }

    fn compile_parser(&self, spec: manifest::FileParser, folder: PathBuf, report: &mut Report) -> Parser {
        let input_directory = normalized(&folder.join(&spec.input_directory));
        let resolve = |path: &Option<PathBuf>| path.as_ref().map(|path| normalized(&folder.join(path)));
        let or_inside = |path: &Option<PathBuf>, name: &str| resolve(path).unwrap_or(input_directory.join(name));
        let outputs = Output::compile_all(&spec.outputs, &folder, self, report);
        // An item of several records has other fields than its file.
        let by_record = spec.process_file_mode == ProcessFileMode::RecordByRecord;
        let format = self.format(spec.format.as_ref());
        let feeding = if by_record { &outputs[..] } else { &[] };
        let reader = reader(format::Settings::of_parser(&spec, format), spec.format.as_ref(), feeding, report);
        Parser {
            name: spec.name.clone(),
            working_directory: or_inside(&spec.working_directory, ".working"),
            completion_directory: or_inside(&spec.completion_directory, "done"),
            error_directory: or_inside(&spec.error_directory, "error"),
            progress_directory: resolve(&spec.progress_directory),
            recognition: Recognition::compile(&spec.recognition, report),
            format: format.cloned(),
            reader,
            pre_script: spec.pre_script.as_ref().map(|script| self.hook(script, &folder)),
            post_script: spec.post_script.as_ref().map(|script| self.hook(script, &folder)),
            sequence_key: spec.sequence_key.as_ref().and_then(|text| report.expression("/sequenceKey", text)),
            custom_job_id: spec.custom_job_id.as_ref().and_then(|text| report.expression("/customJobId", text)),
            input_directory,
            outputs,
            spec,
            folder,
        }
    }

    fn compile_datasource(&mut self, spec: manifest::Datasource, folder: PathBuf, report: &mut Report) -> Datasource {
        let scripts = match &self.settings.script_root {
            Some(root) if spec.scope == Scope::Server => self.settings_folder.join(root),
            _ => folder.clone(),
        };
        let script_file = spec.script_file.as_ref().map(|file| normalized(&scripts.join(file)));
        let handler = match &spec.script_type {
            Some(script_type) => self.handler_for(script_type),
            None => script_file.as_ref().and_then(|file| self.handler_by_extension(file)),
        };
        let outputs = Output::compile_all(&spec.outputs, &folder, self, report);
        let settings = format::Settings::of_datasource(&spec, self.format(spec.format.as_ref()));
        let reader = reader(settings, spec.format.as_ref(), &outputs, report);
        let env = self.add_env(&spec.env, &folder);
        Datasource { name: spec.name.clone(), spec, folder, handler, script_file, env, reader, outputs }
    }

    fn format<'a>(&'a self, reference: Option<&'a FormatRef>) -> Option<&'a manifest::Format> {
        match reference? {
            FormatRef::Inline(format) => Some(format),
            FormatRef::Named(name) => match &self.resources[self.position(Kind::Format, name)?].spec {
                Spec::Format(format) => Some(format),
                _ => None,
            },
        }
    }

    fn hook(&self, script: &manifest::Script, folder: &Path) -> Hook {
        let (named, file) = script.parts();
        let file = normalized(&folder.join(file));
        let handler = named.map(|name| program(folder, name)).or_else(|| self.handler_by_extension(&file));
        Hook { handler, file, args: script.args.clone(), timeout: script.timeout }
    }

    fn handler_by_extension(&self, file: &Path) -> Option<PathBuf> {
        self.handler_for(file.extension()?.to_str()?)
    }

    fn add_env(&mut self, env: &IndexMap<String, EnvValue>, folder: &Path) -> IndexMap<String, EnvValue> {
        let resolve = |(name, value): (&String, &EnvValue)| match value {
            EnvValue::Secret(secret) => (name.clone(), EnvValue::Secret(self.add_secret(secret, folder))),
            EnvValue::Plain(_) => (name.clone(), value.clone()),
        };
        env.iter().map(resolve).collect()
    }

    fn add_secret(&mut self, secret: &Secret, folder: &Path) -> Secret {
        let secret = match secret {
            Secret::FromFile(path) => Secret::FromFile(folder.join(path)),
            Secret::FromEnv(_) => secret.clone(),
        };
        self.secrets.insert(secret.clone());
        secret
    }
}

/// After a mistake it is a reader that knows no field, about which the later checks have nothing to say.
fn reader(
    settings: format::Settings,
    reference: Option<&FormatRef>,
    outputs: &[Output],
    report: &mut Report,
) -> Reader {
    let is_lost = reference.is_some() && settings.format.is_none();
    let implied = Implied::by(if is_lost { &[] } else { outputs }, settings.format, report);
    let record = settings.record.filter(|_| !is_lost);
    let settings = format::Settings { schema: &implied.fields, needed: &implied.named, record, ..settings };
    Reader::new(&settings).unwrap_or_else(|problems| {
        for problem in problems {
            match (problem.is_in_format, reference) {
                (true, Some(FormatRef::Inline(_))) => report.problem("/format", problem),
                // It is reported once, in the Format or the Datapool that has it.
                (true, _) if report.document.is_some() => {}
                _ => report.problem("", problem),
            }
        }
        Reader::new(&format::Settings::default()).expect("the defaults are sound")
    })
}

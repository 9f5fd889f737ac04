//! The scratch folder of a rehearsal, and the workflow that is derived for it.
//!
//! Every folder that the workflow fills or empties gets a twin under the scratch folder, at its absolute path. So
//! folders that are shared or nested stay so, and no path can lead to a real one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};
use tempfile::TempDir;

use super::cues::{self, Cues};
use crate::manifest::{
    self, Credential, Datasource, EnvValue, FileParser, InputData, Scope, Secret, Span, Spec, has_variable, normalized,
};
use crate::workflow::Workflow;

pub(super) struct Stage {
    scratch: TempDir,
    /// The twins of the folders that manifests name.
    folders: BTreeSet<PathBuf>,
}

impl Stage {
    pub fn new() -> Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let scratch = tempfile::Builder::new().prefix("nightdesk-test-").permissions(private).tempdir()?;
        Ok(Self { scratch, folders: BTreeSet::new() })
    }

    pub fn store(&self) -> PathBuf {
        self.scratch.path().join("store")
    }

    pub fn cues(&self) -> Cues<'_> {
        Cues(self.scratch.path())
    }

    fn twins(&self) -> PathBuf {
        self.scratch.path().join("folders")
    }

    pub fn twin(&self, absolute: &Path) -> PathBuf {
        let mut twin = self.twins();
        twin.extend(normalized(absolute).components().filter(|step| matches!(step, Component::Normal(_))));
        twin
    }

    /// Whether the workflow may put files into this twin.
    pub fn is_data_folder(&self, twin: &Path) -> bool {
        self.folders.contains(twin)
    }

    /// `text` with the real paths in place of their twins.
    pub fn unveil(&self, text: &str) -> String {
        text.replace(&*self.twins().to_string_lossy(), "")
    }

    pub fn derive(&mut self, workflow: &Workflow, test: &manifest::Test) -> Result<Workflow> {
        let mut specs: Vec<_> = workflow.placed_specs().collect();
        if !specs.iter().any(|(_, spec)| matches!(spec, Spec::Settings(_))) {
            specs.push((workflow.root().into(), Spec::Settings(Box::default())));
        }
        for (folder, spec) in &mut specs {
            let is_real = test.real.iter().any(|name| name == spec.name());
            match spec {
                Spec::FileParser(parser) => self.parser(parser, folder, is_real)?,
                Spec::Datasource(datasource) => self.datasource(datasource, folder, is_real)?,
                Spec::Automation(automation) => self.automation(automation, folder, is_real, workflow)?,
                Spec::Settings(settings) => drop(settings.time_zone.get_or_insert_with(|| "UTC".into())),
                _ => {}
            }
            if is_real {
                refuse_variables(spec)?;
            }
            secrets_of(spec).try_for_each(|secret| self.give(secret, test))?;
        }
        // What is no longer declared must still be withheld from the commands that run for real.
        let variables = workflow.secrets().filter(|secret| matches!(secret, Secret::FromEnv(_)));
        let secrets = variables.enumerate().map(|(index, secret)| (index.to_string(), secret.clone())).collect();
        let withheld = Credential { name: "(withheld)".into(), description: None, unmanaged: false, secrets };
        specs.push((workflow.root().into(), Spec::Credential(withheld.into())));

        let derived = workflow.with_specs(specs)?;
        for parser in derived.parsers() {
            fs::create_dir_all(&parser.input_directory)?;
            self.folders.extend([parser.completion_directory.clone(), parser.error_directory.clone()]);
        }
        Ok(derived)
    }

    fn relocate<'p>(&mut self, folder: &Path, paths: impl IntoIterator<Item = &'p mut PathBuf>) {
        for path in paths {
            *path = self.twin(&folder.join(&path));
            self.folders.insert(path.clone());
        }
    }

    fn outputs(&mut self, folder: &Path, outputs: &mut [manifest::Output]) {
        self.relocate(folder, outputs.iter_mut().filter_map(|output| output.directory.as_mut()));
    }

    fn parser(&mut self, parser: &mut FileParser, folder: &Path, is_real: bool) -> Result<()> {
        let optional = [
            &mut parser.working_directory,
            &mut parser.completion_directory,
            &mut parser.error_directory,
            &mut parser.progress_directory,
        ];
        self.relocate(folder, optional.into_iter().flatten().chain([&mut parser.input_directory]));
        self.outputs(folder, &mut parser.outputs);
        parser.settle = Span::seconds(0);
        parser.runs_on.clear();
        if !is_real {
            let files = self.cues().scripts(&parser.name, manifest::test::ScriptEnds::default())?;
            for (script, file) in [&mut parser.pre_script, &mut parser.post_script].into_iter().zip(files) {
                let Some(script) = script else { continue };
                script.script = format!("command::{},{}", cues::SHELL, file.display());
                (script.args, script.timeout) = (Vec::new(), Span::hours(1));
            }
            if let Some(script) = &mut parser.pre_script {
                script.args.push("%ScriptStatusFile%".into());
            }
        }
        Ok(())
    }

    fn datasource(&mut self, datasource: &mut Datasource, folder: &Path, is_real: bool) -> Result<()> {
        self.relocate(folder, &mut datasource.debug_path);
        self.outputs(folder, &mut datasource.outputs);
        datasource.runs_on.clear();
        if !is_real {
            let script = self.cues().datasource(&datasource.name, &mut std::io::empty(), false)?;
            (datasource.script_file, datasource.scope) = (Some(cues::SHELL.into()), Scope::Workspace);
            (datasource.script_text, datasource.script_type, datasource.timeout) = (None, None, Span::hours(1));
            datasource.args = vec![script.display().to_string()];
            datasource.env.clear();
            if datasource.input().is_some_and(|input| input.file.is_some()) {
                datasource.input_data = InputData::Text(String::new());
            }
        }
        Ok(())
    }

    fn automation(
        &mut self,
        automation: &mut manifest::Automation,
        folder: &Path,
        is_real: bool,
        workflow: &Workflow,
    ) -> Result<()> {
        self.outputs(folder, &mut automation.outputs);
        automation.runs_on.clear();
        if !is_real {
            let cue = self.cues().bot(workflow, &automation.name, &[])?;
            let words = [std::env::current_exe()?, "stand-in".into(), cue];
            automation.command = words.iter().map(|word| word.display().to_string()).collect();
            automation.timeout = None;
            automation.env.clear();
        }
        Ok(())
    }

    fn give(&self, secret: &mut Secret, test: &manifest::Test) -> Result<()> {
        if let Secret::FromEnv(name) = secret
            && let Some(value) = test.env.get(name)
        {
            *secret = Secret::FromFile(self.cues().write("secret", name, value)?);
        }
        Ok(())
    }
}

fn secrets_of(spec: &mut Spec) -> Box<dyn Iterator<Item = &mut Secret> + '_> {
    let env = match spec {
        Spec::Credential(credential) => return Box::new(credential.secrets.values_mut()),
        Spec::Automation(automation) => &mut automation.env,
        Spec::Datasource(datasource) => &mut datasource.env,
        _ => return Box::new(std::iter::empty()),
    };
    Box::new(
        env.values_mut().filter_map(|value| if let EnvValue::Secret(secret) = value { Some(secret) } else { None }),
    )
}

/// A command that runs for real must not be handed `${env:NAME}` as if that were its value.
fn refuse_variables(spec: &Spec) -> Result<()> {
    let passed = match spec {
        Spec::Automation(it) => serde_json::json!([it.command.first(), it.env, it.parameters]),
        Spec::Datasource(it) => serde_json::json!([it.script_file, it.env, it.input()]),
        Spec::FileParser(it) => serde_json::json!([it.pre_script, it.post_script]),
        _ => return Ok(()),
    };
    let text = passed.to_string();
    if has_variable(&text) {
        let variable = text.split("${env:").nth(1).and_then(|rest| rest.split('}').next()).unwrap_or_default();
        bail!("`{}` runs for real, and needs the variable `{variable}`; give it under `env`", spec.name());
    }
    Ok(())
}

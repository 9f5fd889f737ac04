//! One manifest as it was written: its spec if it is sound, and where each of its keys is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use strum::VariantNames;

use super::conform::Mend;
use super::diagnostic::{Diagnostics, Place, SourceFile, listed};
use super::node::{Content, Node};
use super::variables::{self, Variables, has_variable};
use super::{Kind, Spec, conform};
use crate::value::excerpt;

/// The keys that name another manifest, and its kind.
const REFERENCES: &[(Kind, &str, Kind)] = &[
    (Kind::FileParser, "format", Kind::Format),
    (Kind::FileParser, "outputs/*/datapool", Kind::Datapool),
    (Kind::Datapool, "defaultAutomation", Kind::Automation),
    (Kind::Automation, "credentials/*", Kind::Credential),
    (Kind::Automation, "outputs/*/datapool", Kind::Datapool),
    (Kind::Datasource, "format", Kind::Format),
    (Kind::Datasource, "inputData/parser", Kind::FileParser),
    (Kind::Datasource, "inputData/datasource", Kind::Datasource),
    (Kind::Datasource, "inputData/datapool", Kind::Datapool),
    (Kind::Datasource, "outputs/*/datapool", Kind::Datapool),
    (Kind::Settings, "events/datapool", Kind::Datapool),
];

#[derive(Debug)]
pub struct Document {
    pub kind: Kind,
    /// The absolute path of the folder that holds its file.
    pub folder: PathBuf,
    /// `None` when it does not fit its schema, even with its slips mended.
    pub spec: Option<Spec>,
    /// The manifests that it names. They are known even when it has no spec, so one mistake does not hide another.
    pub references: Vec<(Kind, String, Place)>,
    /// The environment variables whose values went into it.
    pub variables: Vec<(String, Place)>,
    file: Arc<SourceFile>,
    root: Node,
}

impl Document {
    /// `None` when not even its kind can be told.
    pub(super) fn new(
        file: &Arc<SourceFile>,
        folder: &Path,
        root: Node,
        variables: Variables,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let mut document = Self {
            kind: kind_of(file, &root, found)?,
            folder: folder.to_owned(),
            spec: None,
            references: Vec::new(),
            variables: Vec::new(),
            file: file.clone(),
            root,
        };
        document.expand(variables, found);
        document.spec = document.read_spec(found);
        document.collect_references();
        Some(document)
    }

    pub fn name(&self) -> Option<&str> {
        self.text("/name")
    }

    pub fn has(&self, pointer: &str) -> bool {
        self.root.find(pointer).is_ok()
    }

    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.root.find(pointer).ok()?.text()
    }

    /// Where a value is. A list or a mapping is shown by its key, and what is not there by what would hold it.
    pub fn place(&self, pointer: &str) -> Place {
        match self.root.find(pointer) {
            Ok(node) if node.text().is_some() => place(&self.file, node),
            _ => self.key_place(pointer),
        }
    }

    pub fn key_place(&self, pointer: &str) -> Place {
        let (Ok(node) | Err(node)) = self.root.find(pointer);
        let bytes = match (&node.key, &node.content) {
            (Some(key), _) => key.clone(),
            (None, Content::Mapping(entries)) => {
                entries.get("name").or(entries.values().next()).unwrap_or(node).bytes.clone()
            }
            (None, _) => node.bytes.clone(),
        };
        Place { file: self.file.clone(), bytes }
    }

    /// The place of `bytes` within a text value, or of the whole value where quoting has moved them.
    pub fn place_within(&self, pointer: &str, bytes: std::ops::Range<usize>) -> Place {
        let mut place = self.place(pointer);
        let written = &self.file.text[place.bytes.clone()];
        let text = self.text(pointer).filter(|text| text.get(bytes.clone()).is_some());
        if let Some(start) = text.and_then(|text| written.find(text)).map(|offset| place.bytes.start + offset) {
            place.bytes = start + bytes.start..start + bytes.end;
        }
        place
    }

    /// The folders that it fills with data, or takes data from.
    pub(super) fn data_folders(&mut self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for key in variables::KEYS.iter().filter(|key| key.ends_with("irectory") || **key == "debugPath") {
            self.root.each(key, &mut |node| folders.extend(node.text().map(|path| self.folder.join(path))));
        }
        if let Some(input) = self.text("/inputDirectory") {
            folders.extend(["done", "error"].map(|name| self.folder.join(input).join(name)));
        }
        folders
    }

    fn expand(&mut self, variables: Variables, found: &mut Diagnostics) {
        for key in variables::KEYS {
            self.root.each(key, &mut |node| {
                let Some(text) = node.text().filter(|text| has_variable(text)) else { return };
                let (place, mut names) = (place(&self.file, node), Vec::new());
                match variables.expand(text, &mut names) {
                    Ok(expanded) => node.content = Content::Text(expanded),
                    Err(message) => drop(found.error(place.clone(), message)),
                }
                self.variables.extend(names.into_iter().map(|name| (name, place.clone())));
            });
        }
    }

    fn collect_references(&mut self) {
        for (_, key, target) in REFERENCES.iter().filter(|(owner, ..)| *owner == self.kind) {
            self.root.each(key, &mut |node| {
                self.references.extend(node.text().map(|name| (*target, name.to_owned(), place(&self.file, node))));
            });
        }
    }

    fn mend(&mut self, mend: Mend) {
        let (Mend::Key { mapping: pointer, .. } | Mend::Choice { pointer, .. }) = &mend;
        match (self.root.content_mut(pointer), mend) {
            (Some(Content::Mapping(entries)), Mend::Key { written, meant, .. }) if !entries.contains_key(meant) => {
                let entry = entries.swap_remove(&written);
                entries.extend(entry.map(|entry| (meant.to_owned(), entry)));
            }
            (Some(content), Mend::Choice { meant, .. }) => *content = Content::Text(meant.to_owned()),
            _ => {}
        }
    }

    fn read_spec(&mut self, found: &mut Diagnostics) -> Option<Spec> {
        let mut json = self.root.to_json(false);
        if !conform::fits(self.kind, &json) {
            for mend in conform::explain(self, &json, found) {
                self.mend(mend);
            }
            json = Some(self.root.to_json(false)).filter(|mended| conform::fits(self.kind, mended))?;
        }
        json.as_object_mut()?.swap_remove("kind");
        self.kind.read(&json).map_err(|error| found.error(self.place(""), error.to_string())).ok()
    }
}

fn place(file: &Arc<SourceFile>, node: &Node) -> Place {
    Place { file: file.clone(), bytes: node.bytes.clone() }
}

fn kind_of(file: &Arc<SourceFile>, root: &Node, found: &mut Diagnostics) -> Option<Kind> {
    let Some((node, name)) = root.child("kind").and_then(|node| Some((node, node.text()?))) else {
        let help = format!(
            "begin it with `kind:` and one of {}; keep other YAML files out of this folder",
            listed(Kind::VARIANTS, "or")
        );
        found.error(place(file, root), "this document has no `kind`").help(help);
        return None;
    };
    let kind = name.parse().ok();
    if kind.is_none() {
        let found = found.error(place(file, node), format!("unknown kind `{}`", excerpt(name)));
        found.suggest(name, "kinds", Kind::VARIANTS.iter().copied());
    }
    kind
}

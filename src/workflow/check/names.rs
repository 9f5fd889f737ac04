//! Each name is declared once, and each reference finds its manifest.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::manifest::{Diagnostics, Document, Kind};

/// Each suggestion costs a look at every name.
const MOST_SUGGESTIONS: usize = 200;

/// Positions among the documents.
pub(super) type Declared<'a> = BTreeMap<(Kind, &'a str), usize>;

/// The first manifest of each kind and name, whether or not it is sound.
pub(super) fn declared<'a>(documents: &'a [Document], found: &mut Diagnostics) -> Declared<'a> {
    let mut declared = Declared::new();
    for (position, document) in documents.iter().enumerate() {
        let kind = document.kind;
        let Some(name) = (if kind == Kind::Settings { Some("") } else { document.name() }) else { continue };
        let (pointer, message, help) = if kind == Kind::Settings {
            ("/kind", "there can be only one Settings".to_owned(), "merge the two")
        } else {
            ("/name", format!("there is already a {kind} named `{name}`"), "rename or remove one of them")
        };
        if matches!(name, "." | "..") {
            found.error(document.place(pointer), format!("`{name}` cannot be a name")).help("add a letter or a digit");
        }
        if document.folder.to_str().is_none() {
            found
                .error(document.place(""), "the name of this manifest's folder is not UTF-8")
                .help("rename the folder");
        }
        match declared.entry((kind, name)) {
            Entry::Vacant(entry) => drop(entry.insert(position)),
            Entry::Occupied(first) => {
                let first = documents[*first.get()].place(pointer);
                found.error(document.place(pointer), message).see(first, "first declared here").help(help);
            }
        }
    }
    declared
}

pub(super) fn check_references(documents: &[Document], declared: &Declared, found: &mut Diagnostics) {
    let references = documents.iter().flat_map(|document| &document.references);
    let unknown = references.filter(|(kind, name, _)| !declared.contains_key(&(*kind, name)));
    for (count, (kind, name, place)) in unknown.enumerate() {
        let known = declared.range((*kind, "")..).map_while(|((other, name), _)| (other == kind).then_some(*name));
        let known = known.take_while(|_| count < MOST_SUGGESTIONS);
        let error = found.error(place.clone(), format!("there is no {kind} named `{name}`"));
        if known.clone().next().is_none() {
            error.help(format!("declare it in a manifest with `kind: {kind}` and `name: {name}`"));
        }
        error.suggest(name, &format!("declared {kind}s"), known);
        if let Some(other) = Kind::ALL.iter().find(|other| declared.contains_key(&(**other, name))) {
            error.label(format!("only the {other} has this name"));
        }
    }
}

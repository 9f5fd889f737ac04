//! What is known of a job before it is read: its record types and their fields.

use crate::value::{FieldType, excerpt};

#[derive(Clone, Debug)]
pub struct Shape {
    pub records: Vec<RecordShape>,
    /// The position in `records` of the job's record, which is the context node.
    pub context: usize,
    /// A job holds several such records. The context node is then the `body` that holds them.
    pub grouped: bool,
}

#[derive(Clone, Debug)]
pub struct RecordShape {
    pub name: String,
    /// A position in `Shape::records`.
    pub parent: Option<usize>,
    /// In the order of `Record::field`, each with its type if it has one.
    pub fields: Vec<(String, Option<FieldType>)>,
    /// Records may have further fields, after these.
    pub open: bool,
}

impl Shape {
    /// One record type, named `record`.
    pub fn flat(fields: Vec<(String, Option<FieldType>)>, open: bool) -> Self {
        let record = RecordShape { name: "record".to_owned(), parent: None, fields, open };
        Self { records: vec![record], context: 0, grouped: false }
    }

    /// One record type, of whose fields nothing is known.
    pub fn open() -> Self {
        Self::flat(Vec::new(), true)
    }

    /// The record types under `parent`, or those at the top of the file.
    pub fn children(&self, parent: Option<usize>) -> impl Iterator<Item = (usize, &RecordShape)> {
        self.records.iter().enumerate().filter(move |(_, record)| record.parent == parent)
    }
}

/// The way forward from a name that is not among `known`.
pub(super) fn choices(name: &str, known: &[&str]) -> String {
    const LISTED: usize = 30;
    let spelled = |name: &str| {
        if super::parse::name_length(name) == name.len() {
            format!("`{name}`")
        } else {
            format!("`*[name() = '{}']`", excerpt(name))
        }
    };
    let wanted = name.to_lowercase();
    let nearest = known
        .iter()
        .map(|candidate| (strsim::jaro_winkler(&wanted, &candidate.to_lowercase()), candidate))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        None => "remove this step".to_owned(),
        Some((likeness, candidate)) if likeness > 0.85 => format!("did you mean {}?", spelled(candidate)),
        Some(_) => {
            let listed: Vec<_> = known.iter().take(LISTED).map(|name| spelled(name)).collect();
            format!("use one of {}{}", listed.join(", "), if known.len() > LISTED { ", …" } else { "" })
        }
    }
}

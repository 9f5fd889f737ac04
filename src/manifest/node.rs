//! A YAML document as a tree that remembers where each key and value was written.
//!
//! A node is addressed by a JSON pointer. In a pattern, `*` stands for every entry of a list or a mapping, and `**`
//! for everything below.

use std::ops::Range;

use indexmap::IndexMap;
use serde_json::Value;

#[derive(Clone, Debug)]
pub(super) struct Node {
    /// For a list or a mapping, only where it opens.
    pub bytes: Range<usize>,
    /// The key that it stands under, if it is in a mapping.
    pub key: Option<Range<usize>>,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Text(String),
    /// A scalar without quotes, whose spelling decides what it is.
    Bare(String),
    List(Vec<Node>),
    Mapping(Box<IndexMap<String, Node>>),
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            Content::Bare(text) if !is_null(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Bare(text) if is_null(text))
    }

    pub fn child(&self, step: &str) -> Option<&Self> {
        match &self.content {
            Content::List(items) => items.get(step.parse::<usize>().ok()?),
            Content::Mapping(entries) => entries.get(step),
            _ => None,
        }
    }

    /// The node at `pointer`, or as the error the last one on the way to it.
    pub fn find(&self, pointer: &str) -> Result<&Self, &Self> {
        steps(pointer).try_fold(self, |node, step| node.child(&step).ok_or(node))
    }

    pub fn content_mut(&mut self, pointer: &str) -> Option<&mut Content> {
        steps(pointer).try_fold(&mut self.content, |content, step| match content {
            Content::List(items) => Some(&mut items.get_mut(step.parse::<usize>().ok()?)?.content),
            Content::Mapping(entries) => Some(&mut entries.get_mut(&step)?.content),
            _ => None,
        })
    }

    /// Calls `visit` on each scalar that fits `pattern`.
    pub fn each(&mut self, pattern: &str, visit: &mut impl FnMut(&mut Self)) {
        let (step, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        let rest = if step == "**" { step } else { rest };
        let any = step.starts_with('*');
        match &mut self.content {
            Content::Text(_) | Content::Bare(_) if matches!(step, "" | "**") => visit(self),
            Content::List(items) if any => items.iter_mut().for_each(|item| item.each(rest, visit)),
            Content::List(items) if step == "0" => items.iter_mut().take(1).for_each(|item| item.each(rest, visit)),
            Content::Mapping(entries) if any => entries.values_mut().for_each(|entry| entry.each(rest, visit)),
            Content::Mapping(entries) => entries.get_mut(step).into_iter().for_each(|entry| entry.each(rest, visit)),
            _ => {}
        }
    }

    /// A scalar becomes a number only if that prints as it was written, so `007` and `1.10` stay text. Parameters are
    /// JSON for a bot, and there `1.10` is the number that it looks like.
    pub fn to_json(&self, in_parameters: bool) -> Value {
        match &self.content {
            Content::Text(text) => text.as_str().into(),
            Content::Bare(text) => match text.as_str() {
                "true" => true.into(),
                "false" => false.into(),
                text if is_null(text) => Value::Null,
                text => number(text, in_parameters).map_or_else(|| text.into(), Value::Number),
            },
            Content::List(items) => items.iter().map(|item| item.to_json(in_parameters)).collect(),
            Content::Mapping(entries) => entries
                .iter()
                .map(|(key, entry)| (key.clone(), entry.to_json(in_parameters || key == "parameters")))
                .collect(),
        }
    }
}

fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null")
}

fn number(text: &str, may_drop_zeros: bool) -> Option<serde_json::Number> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
        return None;
    }
    let number: serde_json::Number = text.parse().ok()?;
    let printed = number.to_string();
    let zeros = text.strip_prefix(&printed)?;
    (zeros.is_empty() || (may_drop_zeros && zeros.bytes().all(|digit| digit == b'0'))).then_some(number)
}

fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

/// A key as one step of a pointer.
pub fn pointer_step(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

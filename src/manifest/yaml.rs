//! YAML text to trees. The only module that knows the YAML library.
//!
//! Aliases and `<<` are expanded here, within a budget, so that no later step can be made to explode.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, Tag};

use super::diagnostic::{Diagnostic, Diagnostics, Place, SourceFile};
use super::node::{Content, Node};

const DEEPEST: usize = 64;
/// What the anchors and aliases of one file may add up to, in bytes of memory.
const COPY_BUDGET: usize = 32 << 20;

/// The documents of a file that are not empty, up to the first fault that stops the reading.
pub(super) fn parse(file: &Arc<SourceFile>, found: &mut Diagnostics) -> (Vec<Node>, Result<(), Stopped>) {
    let mut reader =
        Reader { file, events: Parser::new_from_str(&file.text), anchors: HashMap::new(), copied: 0, found };
    let mut documents = Vec::new();
    let end = reader.documents(&mut documents);
    (documents, end)
}

/// The reading cannot go on, for a reason that has been reported.
pub(super) struct Stopped;

struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    copied: usize,
    found: &'a mut Diagnostics,
}

impl<'a> Reader<'a> {
    fn documents(&mut self, documents: &mut Vec<Node>) -> Result<(), Stopped> {
        loop {
            match self.next()?.0 {
                Event::StreamEnd { .. } => return Ok(()),
                Event::DocumentStart { .. } => documents.extend(self.node(0)?.filter(|root| !root.is_null())),
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Stopped> {
        loop {
            match self.events.next_event().ok_or(Stopped)? {
                Ok((event, span)) if event.is_node() || is_boundary(&event) => {
                    return Ok((event, span.byte_range().unwrap_or_default()));
                }
                Ok(_) => {}
                Err(error) => return Err(self.malformed(&error)),
            }
        }
    }

    /// The next node, or `None` at the end of the list or mapping that is being read.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Stopped> {
        let (event, bytes) = self.next()?;
        if depth > DEEPEST {
            return Err(self.too_deep(bytes));
        }
        let anchor = event.anchor_id();
        let tagged_as_text = event.tag().is_some_and(|tag| self.allow_text_tag(tag, &bytes));
        let content = match event {
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if !tagged_as_text => {
                Content::Bare(value.into())
            }
            Event::Scalar { value, .. } => Content::Text(value.into()),
            Event::SequenceStart { .. } => {
                Content::List(std::iter::from_fn(|| self.node(depth + 1).transpose()).collect::<Result<_, _>>()?)
            }
            Event::MappingStart { .. } => Content::Mapping(Box::new(self.mapping(depth + 1)?)),
            Event::Alias { anchor_id, .. } => {
                let Some(node) = self.anchors.get(&anchor_id).cloned() else {
                    self.error(bytes, "this alias is inside its own anchor").help("write the value out");
                    return Err(Stopped);
                };
                self.pay_for_copy(&node, depth, &bytes)?;
                return Ok(Some(Node { bytes, ..node }));
            }
            _ => return Ok(None),
        };
        let node = Node { bytes, key: None, content };
        if let Some(anchor) = anchor {
            self.pay_for_copy(&node, depth, &node.bytes)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn mapping(&mut self, depth: usize) -> Result<IndexMap<String, Node>, Stopped> {
        let mut entries = IndexMap::<String, Node>::new();
        let mut merged = Vec::new();
        while let Some(key) = self.node(depth)? {
            let value = Node { key: Some(key.bytes.clone()), ..self.node(depth)?.ok_or(Stopped)? };
            match key.content {
                Content::Bare(name) if name == "<<" => match value.content {
                    Content::List(sources) => merged.extend(sources),
                    _ => merged.push(value),
                },
                Content::Bare(name) | Content::Text(name) => match entries.get(&name) {
                    None => drop(entries.insert(name, value)),
                    Some(first) => {
                        let first = self.place(first.key.clone().unwrap_or_default());
                        self.error(key.bytes, format!("the key `{name}` is given twice"))
                            .see(first, "first given here")
                            .help("remove one of them; if a new manifest begins here, put a line `---` before it");
                    }
                },
                _ => {
                    self.error(key.bytes, "a key must be text").help("put quotes around text that holds `{` or `[`");
                }
            }
        }
        for source in merged {
            let Content::Mapping(inherited) = source.content else {
                self.error(source.bytes, "`<<` merges only mappings").help("give it an alias of one: `<<: *name`");
                continue;
            };
            for (name, value) in *inherited {
                entries.entry(name).or_insert(value);
            }
        }
        entries.shrink_to_fit();
        Ok(entries)
    }

    fn pay_for_copy(&mut self, node: &Node, depth: usize, at: &Range<usize>) -> Result<(), Stopped> {
        self.copied += size_of::<Node>();
        if depth > DEEPEST {
            return Err(self.too_deep(at.clone()));
        }
        if self.copied > COPY_BUDGET {
            let message = format!("the aliases in this file expand to more than {} MiB", COPY_BUDGET >> 20);
            self.error(at.clone(), message).help("use fewer aliases inside anchors, or split the file");
            return Err(Stopped);
        }
        match &node.content {
            Content::Text(text) | Content::Bare(text) => {
                self.copied += text.len();
                Ok(())
            }
            Content::List(items) => items.iter().try_for_each(|item| self.pay_for_copy(item, depth + 1, at)),
            Content::Mapping(entries) => entries.iter().try_for_each(|(key, entry)| {
                self.copied += key.len();
                self.pay_for_copy(entry, depth + 1, at)
            }),
        }
    }

    /// Reports any tag but `!!str`, because dropping it would quietly turn `!env NAME` into `NAME`.
    fn allow_text_tag(&mut self, tag: &Tag, at: &Range<usize>) -> bool {
        if !tag.is_yaml_core_schema_tag("str") {
            self.error(at.clone(), format!("the YAML tag `{}` is not supported", tag.original())).help(
                "write `${env:NAME}` for a variable and `{fromEnv: NAME}` for a secret, or put the text in quotes",
            );
        }
        true
    }

    fn too_deep(&mut self, at: Range<usize>) -> Stopped {
        self.error(at, format!("this is nested more than {DEEPEST} levels deep")).help("flatten it");
        Stopped
    }

    fn malformed(&mut self, error: &ScanError) -> Stopped {
        let start = self.file.text.floor_char_boundary(error.marker().byte_offset().unwrap_or(0));
        let at = start..self.file.text.ceil_char_boundary(start + 1);
        let help = match error.kind() {
            ErrorKind::RecursionLimitExceeded => return self.too_deep(at),
            ErrorKind::TabNotAllowed
            | ErrorKind::TabInBlockIndentation
            | ErrorKind::TabInIndentation
            | ErrorKind::TabInPlainScalar => "indent with spaces; as a value, a tab is written \"\\t\"",
            ErrorKind::UnknownAnchor | ErrorKind::MissingAnchorOrAliasName => {
                "put quotes around text that starts with `*` or `&`; an alias needs its anchor earlier in the manifest"
            }
            ErrorKind::UnknownQuotedScalarEscape => "use single quotes, in which a backslash is just a backslash",
            ErrorKind::UnclosedQuotedScalar | ErrorKind::UnclosedFlowCollection { .. } => "close it",
            _ => "check the indentation, and put quotes around text that holds `: `, ` #`, brackets or braces",
        };
        self.error(at, format!("this is not valid YAML: {}", error.info())).help(help);
        Stopped
    }

    fn place(&self, bytes: Range<usize>) -> Place {
        Place { file: self.file.clone(), bytes }
    }

    fn error(&mut self, at: Range<usize>, message: impl Into<String>) -> &mut Diagnostic {
        self.found.error(self.place(at), message)
    }
}

fn is_boundary(event: &Event) -> bool {
    matches!(
        event,
        Event::StreamEnd { .. } | Event::DocumentStart { .. } | Event::SequenceEnd { .. } | Event::MappingEnd { .. }
    )
}

//! A workflow's graph as text, Mermaid or DOT.

use std::fmt::{self, Formatter};

use super::{Graph, Node, NodeKind};

pub enum Drawing<'a> {
    /// Each node in the order of the layers, with the edges that leave it.
    Text(&'a Graph),
    Mermaid(&'a Graph),
    Dot(&'a Graph),
}

impl fmt::Display for Drawing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(graph) => text(graph, f),
            Self::Mermaid(graph) => mermaid(graph, f),
            Self::Dot(graph) => dot(graph, f),
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

fn text(graph: &Graph, f: &mut Formatter<'_>) -> fmt::Result {
    let aside = |words: &Option<String>| words.as_ref().map(|words| format!("  ({words})")).unwrap_or_default();
    let mut nodes: Vec<_> = graph.nodes.iter().enumerate().collect();
    nodes.sort_by_key(|(_, node)| node.layer);
    for (position, node) in nodes {
        writeln!(f, "{node}{}", aside(&node.note))?;
        let edges = graph.edges_from(position);
        for (count, edge) in (1..).zip(&edges) {
            let branch = if count == edges.len() { '└' } else { '├' };
            writeln!(f, "  {branch}─▶ {}{}", graph.nodes[edge.to], aside(&edge.label))?;
        }
    }
    Ok(())
}

fn mermaid(graph: &Graph, f: &mut Formatter<'_>) -> fmt::Result {
    let escape = |text: &str| -> String {
        let plain = |character: char| !character.is_control() && !"\"#&<>`|".contains(character);
        text.chars().map(|c| if plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
    };
    writeln!(f, "flowchart LR")?;
    for (position, node) in graph.nodes.iter().enumerate() {
        let (open, close) = match node.kind {
            NodeKind::Parser | NodeKind::Datasource => ("[/", "/]"),
            NodeKind::Datapool => ("[(", ")]"),
            NodeKind::Automation => ("([", "])"),
            NodeKind::Directory => ("[", "]"),
        };
        writeln!(f, "  n{position}{open}\"{}\"{close}", caption(node, escape, "<br>"))?;
    }
    for edge in &graph.edges {
        let label = edge.label.as_deref().map(|label| format!("|\"{}\"|", escape(label))).unwrap_or_default();
        writeln!(f, "  n{} -->{label} n{}", edge.from, edge.to)?;
    }
    Ok(())
}

fn dot(graph: &Graph, f: &mut Formatter<'_>) -> fmt::Result {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    writeln!(f, "digraph nightdesk {{\n  rankdir=LR;")?;
    for (position, node) in graph.nodes.iter().enumerate() {
        let shape = match node.kind {
            NodeKind::Parser | NodeKind::Datasource => "note",
            NodeKind::Datapool => "cylinder",
            NodeKind::Automation => "box",
            NodeKind::Directory => "folder",
        };
        writeln!(f, "  n{position} [shape={shape}, label=\"{}\"];", caption(node, escape, "\\n"))?;
    }
    for edge in &graph.edges {
        let label = edge.label.as_deref().map(|label| format!(" [label=\"{}\"]", escape(label))).unwrap_or_default();
        writeln!(f, "  n{} -> n{}{label};", edge.from, edge.to)?;
    }
    writeln!(f, "}}")
}

fn caption(node: &Node, escape: impl Fn(&str) -> String, line_break: &str) -> String {
    let below = node.note.as_deref().map(|note| format!("{line_break}{}", escape(note))).unwrap_or_default();
    escape(&node.to_string()) + &below
}

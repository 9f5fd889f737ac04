//! The workflow as a drawing, with live counts on its nodes. Of a large one, only a readable part is drawn.

mod layout;

use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};
use maud::{Markup, html};

use super::icons::Icon;
use super::paths;
use super::text::{capitalized, compact, counted, number, shortened};
use super::widgets::{card, look};
use crate::store::{Db, LoadState, Result, Status};
use crate::workflow::{Edge, Graph, Node, NodeKind};
use layout::{HEIGHT, Layout, Link, WIDTH};

const MOST_NODES: usize = 48;
/// A drawing up to this wide is shrunk to fit a desktop's page. A wider one scrolls.
const SHRINKABLE: f64 = 1850.0;
/// Of one character of an edge's label.
const LETTER_WIDTH: f64 = 6.05;

/// What a node says of how it stands.
#[derive(Default)]
struct Reading {
    /// Such as `stalled`.
    trouble: Option<&'static str>,
    /// Short phrases, each with the state whose look it has.
    phrases: Vec<(&'static str, String)>,
    is_working: bool,
}

fn read(db: &Db, status: &Status, node: &Node) -> Result<Reading> {
    let Node { kind, name, .. } = node;
    let mut reading = Reading::default();
    let mut tell = |state: &'static str, count: i64, word: &str| {
        reading.phrases.extend((count > 0).then(|| (state, format!("{} {word}", compact(count)))));
    };
    match kind {
        NodeKind::Datapool => {
            let Some(pool) = status.datapools.iter().find(|pool| pool.name == *name) else { return Ok(reading) };
            let counts = pool.state.counts;
            tell("timeout", counts.timeout, "timeout");
            tell("pending", counts.pending(), "pending");
            tell("error", counts.error, if counts.error == 1 { "error" } else { "errors" });
            tell("processing", counts.processing, "in work");
            tell("done", counts.done, "done");
            reading.trouble = Some(pool.condition()).filter(|condition| *condition != "active");
            reading.is_working = counts.processing > 0;
        }
        NodeKind::Automation => {
            let Some(bot) = status.automations.iter().find(|bot| bot.name == *name) else { return Ok(reading) };
            tell("running", bot.running as i64, &format!("of {} running", bot.concurrency));
            tell("pending", bot.pending, "waiting");
            reading.trouble = bot.reason.as_ref().map(|_| "blocked");
        }
        NodeKind::Parser | NodeKind::Datasource => {
            if let Some(load) = super::sources::latest_load(db, node)? {
                tell("added", load.added, "added");
                tell("rejected", load.rejected, "rejected");
                tell("duplicates", load.duplicates, "known");
                reading.trouble = (load.state == LoadState::Failed).then_some("failed");
                reading.is_working = load.state == LoadState::Loading;
            }
            let parser = status.parsers.iter().find(|parser| *kind == NodeKind::Parser && parser.name == *name);
            reading.trouble = parser.and_then(super::sources::trouble).or(reading.trouble);
        }
        NodeKind::Directory => {}
    }
    Ok(reading)
}

/// The nodes that are joined to the seeds, the nearest first, until the drawing is full.
fn choose(graph: &Graph, seeds: impl Iterator<Item = usize>) -> IndexSet<usize> {
    let mut neighbours = vec![Vec::new(); graph.nodes.len()];
    for edge in &graph.edges {
        neighbours[edge.from].push(edge.to);
        neighbours[edge.to].push(edge.from);
    }
    let (mut chosen, mut visited) = (IndexSet::new(), 0);
    for seed in seeds {
        chosen.insert(seed);
        while visited < chosen.len() && chosen.len() < MOST_NODES {
            chosen.extend(&neighbours[chosen[visited]]);
            visited += 1;
        }
        if chosen.len() >= MOST_NODES {
            break;
        }
    }
    chosen.truncate(MOST_NODES);
    chosen.sort_unstable();
    chosen
}

/// The whole workflow or, if that is too large, the parts with troubled pools and then those with work.
pub fn whole(db: &Db, status: &Status) -> Result<Markup> {
    let workflow = db.workflow()?;
    let graph = workflow.graph();
    let pools = super::pools::by_urgency(status);
    let urgent = pools.iter().filter_map(|pool| graph.position(NodeKind::Datapool, &pool.name));
    let chosen = choose(graph, urgent.chain(0..graph.nodes.len()));
    let note = html! { span.quiet {
        @if chosen.len() < graph.nodes.len() {
            "The " (number(chosen.len() as i64)) " most urgent of " (counted(graph.nodes.len() as i64, "node")) ". Each one’s page draws its own part."
        } @else { "Revision " (status.revision) }
    } };
    Ok(card("Workflow", note, draw(db, status, graph, &chosen, None)?))
}

/// The part of the workflow that one node belongs to.
pub fn around(db: &Db, status: &Status, kind: NodeKind, name: &str) -> Result<Markup> {
    let workflow = db.workflow()?;
    let graph = workflow.graph();
    let Some(own) = graph.position(kind, name) else { return Ok(Markup::default()) };
    let chosen = choose(graph, std::iter::once(own));
    let note = html! { @if chosen.len() == MOST_NODES { span.quiet { "The " (MOST_NODES) " nearest nodes" } } };
    Ok(card("Workflow", note, draw(db, status, graph, &chosen, Some(own))?))
}

fn label_width(label: &str) -> f64 {
    (shortened(label, 20).chars().count() as f64 * LETTER_WIDTH + 12.0).round()
}

fn draw(db: &Db, status: &Status, graph: &Graph, chosen: &IndexSet<usize>, current: Option<usize>) -> Result<Markup> {
    // Several outputs between the same two nodes are one line.
    let mut labels = IndexMap::<_, Vec<&str>>::new();
    for Edge { from, to, label, .. } in &graph.edges {
        if let Some(ends) = chosen.get_index_of(from).zip(chosen.get_index_of(to)) {
            labels.entry(ends).or_default().extend(label.as_deref());
        }
    }
    let labels: IndexMap<_, _> = labels.into_iter().map(|(ends, each)| (ends, each.join("; "))).collect();
    let room = |label: &str| if label.is_empty() { 0.0 } else { label_width(label) };
    let links: Vec<_> = labels.iter().map(|(&(from, to), label)| Link { from, to, label_width: room(label) }).collect();
    let nodes: Vec<_> = chosen.iter().map(|position| &graph.nodes[*position]).collect();
    let readings = nodes.iter().map(|node| read(db, status, node)).collect::<Result<Vec<_>>>()?;
    let layers: Vec<_> = nodes.iter().map(|node| node.layer).collect();
    let Layout { width, height, nodes: places, routes } = layout::arrange(&layers, &links);
    Ok(html! { div.graph.scroll tabindex="0" role="group" aria-label="The workflow, drawn from left to right" {
        svg.fits[width <= SHRINKABLE] width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
            defs { marker #arrow viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" {
                path d="M0 .5L8 4L0 7.5z" {}
            } }
            @for ((link, route), label) in links.iter().zip(&routes).zip(labels.values()) {
                g.edge.flowing[readings[link.from].is_working] role="img" {
                    title { (nodes[link.from].name) " to " (nodes[link.to].name) @if !label.is_empty() { ": " (label) } }
                    path d=(curve(route)) marker-end="url(#arrow)" {}
                }
            }
            @for (route, label) in routes.iter().zip(labels.values()).filter(|(_, label)| !label.is_empty()) {
                (draw_label(label, route))
            }
            @for (index, place) in places.into_iter().enumerate() {
                (draw_node(nodes[index], &readings[index], place, current == Some(chosen[index])))
            }
        }
    } })
}

/// Level through each column, and an S between two of them.
fn curve(route: &[(f64, f64)]) -> String {
    let mut path = String::new();
    for step in route.windows(2) {
        let ((left, from), (right, to)) = (step[0], step[1]);
        let (start, verb) = (left + WIDTH, if path.is_empty() { 'M' } else { 'L' });
        let middle = start.midpoint(right);
        let _ = write!(path, "{verb}{start} {from}C{middle} {from} {middle} {to} {} {to}", right - 1.0);
    }
    path
}

fn draw_label(label: &str, route: &[(f64, f64)]) -> Markup {
    let (x, y) = ((route[0].0 + WIDTH).midpoint(route[1].0) - 3.0, route[0].1.midpoint(route[1].1).round());
    let width = label_width(label);
    html! { g.label aria-hidden="true" {
        title { (label) }
        rect x=(x - width / 2.0) y=(y - 9.0) width=(width) height="18" rx="9" {}
        text x=(x) y=(y + 3.5) { (shortened(label, 20)) }
    } }
}

fn draw_node(node: &Node, reading: &Reading, (x, y): (f64, f64), is_current: bool) -> Markup {
    let Node { kind, name, note, .. } = node;
    let phrases: Vec<_> = reading.phrases.iter().map(|(_, phrase)| phrase.as_str()).collect();
    let facts: Vec<_> = reading.trouble.into_iter().chain(note.as_deref()).chain(phrases.iter().copied()).collect();
    let fitting = (1..=phrases.len()).take_while(|count| phrases[..*count].join(" · ").chars().count() <= 28).count();
    let idle = match kind {
        NodeKind::Datapool => "empty",
        NodeKind::Directory => "gets files",
        _ => note.as_deref().unwrap_or("idle"),
    };
    let content = html! {
        title { (name) ", " (kind) @if !facts.is_empty() { ": " (facts.join(", ")) } }
        rect width=(WIDTH) height=(HEIGHT) rx="8" {}
        path.glyph transform="translate(12 10) scale(.8)" d=(Icon::from(*kind).0) {}
        text.kind x="30" y="20.5" { (capitalized(&kind.to_string())) }
        @if let Some(trouble) = reading.trouble {
            text.kind.toned x=(WIDTH - 12.0) y="20.5" text-anchor="end" { (capitalized(trouble)) }
        }
        text.name x="12" y="43" { (shortened(name, 23)) }
        text x="12" y="63" {
            @if phrases.is_empty() { (shortened(idle, 28)) }
            @for (position, (state, phrase)) in reading.phrases[..fitting].iter().enumerate() {
                @if position > 0 { " · " }
                tspan.toned.(look(state).0) { (phrase) }
            }
        }
    };
    let (place, tone) = (format!("translate({x} {})", y - HEIGHT / 2.0), look(reading.trouble.unwrap_or_default()).0);
    html! { @match paths::node(*kind, name) {
        Some(path) => a.node.(tone).current[is_current] id={ "node" (path) } href=(path) transform=(place) { (content) },
        None => g.node transform=(place) { (content) },
    } }
}

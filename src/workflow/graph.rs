//! The ways that data can take through a workflow.
//!
//! Events are no edges: what happens in the events pool raises none, so they cannot loop.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexSet;
use petgraph::algo::{astar, kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Bfs, EdgeRef, Reversed, Walker};
use serde::Serialize;

use super::{Output, Target, Workflow};
use crate::manifest::{Kind, Schedule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum NodeKind {
    Parser,
    Datasource,
    Datapool,
    Automation,
    /// The folder of an output.
    Directory,
}

#[derive(Clone, Debug, Serialize)]
pub struct Node {
    pub kind: NodeKind,
    pub name: String,
    /// What sets it going or fills it from outside the graph: a folder, a schedule, the events.
    pub note: Option<String>,
    /// The length of the longest way to it. Every edge leads to a higher layer.
    pub layer: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Edge {
    /// Positions in `Graph::nodes`.
    pub from: usize,
    pub to: usize,
    /// A pool's trigger, an output's condition, or the input of a datasource.
    pub label: Option<String>,
    /// The manifest and the key that declare it.
    #[serde(skip)]
    pub(super) origin: (Kind, String, String),
}

#[derive(Debug, Default, Serialize)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    #[serde(skip)]
    names: IndexSet<(NodeKind, String)>,
    /// Nodes and edges have the same positions here as in the lists.
    #[serde(skip)]
    links: DiGraph<(), (), usize>,
}

impl Graph {
    pub(super) fn of(workflow: &Workflow) -> Self {
        let mut graph = Self::default();
        graph.add_resources(workflow);
        for pool in workflow.pools() {
            if let Some(automation) = &pool.spec.default_automation {
                let origin = (Kind::Datapool, pool.name.clone(), "/defaultAutomation".to_owned());
                let ends = [(NodeKind::Datapool, pool.name.as_str()), (NodeKind::Automation, automation)];
                graph.link(ends, Some(pool.spec.trigger.to_string()), origin);
            }
        }
        for datasource in workflow.datasources() {
            if let Some((kind, producer, key)) = datasource.producer() {
                let state = datasource.spec.input().and_then(|input| input.state);
                let label = state.map_or_else(|| "input".to_owned(), |state| format!("input, {state} items"));
                let origin = (Kind::Datasource, datasource.name.clone(), format!("/inputData/{key}"));
                graph.link([(kind, producer), (NodeKind::Datasource, &datasource.name)], Some(label), origin);
            }
        }
        graph.add_outputs(workflow);
        for node in toposort(&graph.links, None).unwrap_or_default() {
            for next in graph.links.neighbors(node) {
                graph.nodes[next.index()].layer =
                    graph.nodes[next.index()].layer.max(graph.nodes[node.index()].layer + 1);
            }
        }
        graph
    }

    fn add_resources(&mut self, workflow: &Workflow) {
        let timed = |schedule: &Option<Schedule>| schedule.as_ref().map(|schedule| format!("at {schedule}"));
        let events = workflow.settings.events.as_ref().map(|events| &events.datapool);
        for parser in workflow.parsers() {
            let folder = shown(&parser.input_directory, workflow);
            self.add(NodeKind::Parser, &parser.name, Some(format!("watches {folder}")));
        }
        for datasource in workflow.datasources() {
            self.add(NodeKind::Datasource, &datasource.name, timed(&datasource.spec.schedule));
        }
        for pool in workflow.pools() {
            self.add(NodeKind::Datapool, &pool.name, (events == Some(&pool.name)).then(|| "gets the events".into()));
        }
        for automation in workflow.automations() {
            self.add(NodeKind::Automation, &automation.name, timed(&automation.spec.schedule));
        }
    }

    fn add_outputs(&mut self, workflow: &Workflow) {
        let mut watchers = HashMap::<&Path, Vec<_>>::new();
        for parser in workflow.parsers() {
            watchers.entry(&parser.input_directory).or_default().push(parser);
        }
        let parsers = workflow.parsers().map(|it| (NodeKind::Parser, Kind::FileParser, &it.name, &it.outputs));
        let datasources =
            workflow.datasources().map(|it| (NodeKind::Datasource, Kind::Datasource, &it.name, &it.outputs));
        let automations =
            workflow.automations().map(|it| (NodeKind::Automation, Kind::Automation, &it.name, &it.outputs));
        for (node, kind, name, outputs) in parsers.chain(datasources).chain(automations) {
            for output in outputs {
                let (target, key) = match &output.target {
                    Target::Pool(pool) => ((NodeKind::Datapool, pool.name.clone()), "datapool"),
                    Target::Directory { path, format } => {
                        let folder = shown(path, workflow);
                        self.add(NodeKind::Directory, &folder, None);
                        let written = format!("{name}-1-1.{}", format.to_string().to_lowercase());
                        let watching = watchers.get(path.as_path()).into_iter().flatten();
                        for parser in watching.filter(|parser| parser.recognition.matches(&written)) {
                            let origin = (Kind::FileParser, parser.name.clone(), "/inputDirectory".to_owned());
                            self.link([(NodeKind::Directory, &folder), (NodeKind::Parser, &parser.name)], None, origin);
                        }
                        ((NodeKind::Directory, folder), "directory")
                    }
                };
                let origin = (kind, name.clone(), output.pointer(key));
                self.link([(node, name), (target.0, &target.1)], condition(output), origin);
            }
        }
    }

    fn add(&mut self, kind: NodeKind, name: &str, note: Option<String>) {
        if self.names.insert((kind, name.to_owned())) {
            self.nodes.push(Node { kind, name: name.to_owned(), note, layer: 0 });
            self.links.add_node(());
        }
    }

    fn link(&mut self, ends: [(NodeKind, &str); 2], label: Option<String>, origin: (Kind, String, String)) {
        let [Some(from), Some(to)] = ends.map(|(kind, name)| self.position(kind, name)) else { return };
        let is_known = |edge: petgraph::graph::EdgeIndex<usize>| self.edges[edge.index()].label == label;
        if !self.links.find_edge(from.into(), to.into()).is_some_and(is_known) {
            self.links.add_edge(from.into(), to.into(), ());
            self.edges.push(Edge { from, to, label, origin });
        }
    }

    pub fn position(&self, kind: NodeKind, name: &str) -> Option<usize> {
        self.names.get_index_of(&(kind, name.to_owned()))
    }

    /// The edges that leave a node, in the order in which they are declared.
    pub fn edges_from(&self, node: usize) -> Vec<&Edge> {
        let mut edges: Vec<_> = self.links.edges(node.into()).map(|edge| &self.edges[edge.id().index()]).collect();
        edges.reverse();
        edges
    }

    pub(super) fn is_isolated(&self, node: usize) -> bool {
        self.links.neighbors_undirected(node.into()).next().is_none()
    }

    pub(super) fn upstream_of(&self, kind: NodeKind, name: &str) -> Vec<&Node> {
        let Some(start) = self.position(kind, name) else { return Vec::new() };
        let backwards = Reversed(&self.links);
        Bfs::new(backwards, start.into()).iter(backwards).skip(1).map(|node| &self.nodes[node.index()]).collect()
    }

    /// One shortest loop for each set of nodes that can all reach each other, as its edges in order.
    pub(super) fn cycles(&self) -> Vec<Vec<&Edge>> {
        let around = |members: Vec<NodeIndex<usize>>| {
            let start = *members.iter().min()?;
            let closes = |node| self.links.contains_edge(node, start);
            let (_, mut path) = astar(&self.links, start, closes, |_| 1, |_| 0)?;
            path.push(start);
            path.windows(2).map(|ends| Some(&self.edges[self.links.find_edge(ends[0], ends[1])?.index()])).collect()
        };
        let loops = |members: &Vec<_>| members.len() > 1 || self.links.contains_edge(members[0], members[0]);
        kosaraju_scc(&self.links).into_iter().filter(loops).filter_map(around).collect()
    }
}

fn condition(output: &Output) -> Option<String> {
    output
        .when
        .as_ref()
        .map(|when| format!("when {}", when.to_string().split_whitespace().collect::<Vec<_>>().join(" ")))
}

fn shown(folder: &Path, workflow: &Workflow) -> String {
    let relative = folder.strip_prefix(&workflow.root).unwrap_or(folder).to_string_lossy();
    if relative.is_empty() { ".".to_owned() } else { relative.into_owned() }
}

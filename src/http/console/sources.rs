//! Parsers and datasources: the list of them, and each one's page.

use axum::response::Response;
use maud::{Markup, html};

use super::form::Form;
use super::icons::Icon;
use super::layout::{Page, SOURCES};
use super::text::{capitalized, prose};
use super::visit::Visit;
use super::widgets::{badge, callout, card, empty, link, or_dash, table};
use super::{definition, graph, load, loads, paths};
use crate::clock::Timestamp;
use crate::http::{Path, Result};
use crate::store::{self, Db, Load, LoadFilter, LoadKind, ParserStatus};
use crate::workflow::{Node, NodeKind};

fn loads_of(kind: NodeKind, name: &str) -> LoadFilter {
    let kind = if kind == NodeKind::Parser { LoadKind::Parser } else { LoadKind::Datasource };
    LoadFilter { source: Some(name.into()), kind: Some(kind), state: None, newest_first: true }
}

pub fn latest_load(db: &Db, node: &Node) -> store::Result<Option<Load>> {
    Ok(db.loads(&loads_of(node.kind, &node.name), None, 1)?.pop())
}

/// What keeps a parser from taking any file, in one word.
pub fn trouble(parser: &ParserStatus) -> Option<&'static str> {
    parser.stopped.then_some("stopped").or(parser.blocked.then_some("blocked"))
}

pub fn overdue(visit: &Visit, due: Timestamp) -> Markup {
    html! { "A file was expected by " (visit.clock(due, "%b %-d, %H:%M %Z")) ", and none has come. Ask its sender." }
}

fn row(visit: &Visit, Node { kind, name, note, .. }: &Node, latest: Option<&Load>) -> Markup {
    let path = paths::node(*kind, name).unwrap_or_default();
    html! { tr id=(path) {
        td { (link(&path, name)) }
        td.quiet { span.iconed { (Icon::from(*kind)) (capitalized(&kind.to_string())) } }
        td.quiet.minor { (or_dash(note.as_ref())) }
        td { (or_dash(latest.map(|load| link(&format!("/loads/{}", load.id), badge(load.state))))) }
        td.fill { @if let Some(load) = latest.filter(|load| load.records > 0) { (load.receipt()) } }
        td.number.quiet { (or_dash(latest.map(|load| visit.time(load.created_at)))) }
    } }
}

pub async fn list(visit: Visit) -> Result<Response> {
    let page = visit.show(|db, visit| {
        let workflow = db.workflow()?;
        let sources =
            workflow.graph().nodes.iter().filter(|node| matches!(node.kind, NodeKind::Parser | NodeKind::Datasource));
        let list = |sources: &[&Node]| {
            let rows = html! { @for node in sources { (row(visit, node, latest_load(db, node)?.as_ref())) } };
            Ok(table("Sources", &["Source", "Kind", "Runs.minor", "Latest load", "Receipt", "When.number"], rows))
        };
        let none = empty(
            "No sources yet",
            "a `FileParser` loads files that are dropped into a folder, and a `Datasource` what a script prints.",
        );
        Ok(Page::new(SOURCES, "Sources", visit.directory(sources.collect(), |node| &node.name, list, &none)?))
    });
    page.await
}

fn unknown(kind: NodeKind, name: &str) -> store::Error {
    store::Error::NotFound(format!("there is no {kind} `{name}` in the applied revision"))
}

fn page(db: &Db, visit: &Visit, kind: NodeKind, name: &str, advice: &str, settings: &Markup) -> store::Result<Page> {
    let status = db.status()?;
    let parser = status.parsers.iter().find(|parser| kind == NodeKind::Parser && parser.name == name);
    let datasource =
        status.datasources.iter().find(|datasource| kind == NodeKind::Datasource && datasource.name == name);
    let missed = db.overdue_parsers()?.into_iter().find(|(overdue, _)| parser.is_some() && overdue == name);
    let body = html! {
        @if let Some((_, due)) = missed { (callout("overdue", overdue(visit, due))) }
        @if let Some(reason) = datasource.and_then(|own| own.reason.as_ref()) { (callout("warn", prose(reason))) }
        @if let Some(parser) = parser.filter(|parser| !parser.hindrances.is_empty()) {
            (callout(trouble(parser).unwrap_or("info"), prose(&parser.hindrances.join("; "))))
        }
        (card("Loads", "", loads::list(db, visit, loads_of(kind, name), &empty("No loads yet", advice))?))
        (graph::around(db, &status, kind, name)?)
        (settings)
    };
    let badge = html! { span.tag { (kind) } (visit.next_run(datasource.and_then(|own| own.next_run))) };
    Ok(Page { badge, ..Page::new(SOURCES, name, body) })
}

pub async fn parser(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let workflow = db.workflow()?;
        let parser = workflow.parser(&name).ok_or_else(|| unknown(NodeKind::Parser, &name))?;
        let advice = format!("drop a file into `{}`.", parser.input_directory.display());
        let page = page(db, visit, NodeKind::Parser, &name, &advice, &definition::settings(&parser.spec, &[]))?;
        Ok(Page { summary: parser.spec.description.clone(), ..page })
    });
    page.await
}

pub async fn datasource(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let workflow = db.workflow()?;
        let datasource = workflow.datasource(&name).ok_or_else(|| unknown(NodeKind::Datasource, &name))?;
        let settings = definition::settings(&datasource.spec, &[]);
        let page = page(db, visit, NodeKind::Datasource, &name, "each run of its script is listed here.", &settings)?;
        let reload = format!("{}/reload", paths::datasource(&name));
        let actions = html! { @if datasource.feeder().is_none() { (visit.action(&reload, "Reload")) } };
        Ok(Page { summary: datasource.spec.description.clone(), actions, ..page })
    });
    page.await
}

pub async fn reload(Path(name): Path<String>, Form(visit, _): Form) -> Result<Response> {
    Ok(load::lead_to(&visit, &visit.write(move |tx, actor| tx.reload(&name, actor)).await?))
}

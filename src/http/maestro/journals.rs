//! The logs that bots keep. Their entries are sent a page at a time, however many are asked for.

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::wire::{Answer, ORGANIZATION, Sent, Window, hidden};
use crate::format::spreadsheet_safe;
use crate::http::{App, Json, Operator, Path, Result, Viewer, Worker};
use crate::store::{self, Journal, JournalColumn, Post};
use crate::value::plain;

const PAGE: usize = 500;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layout {
    activity_label: Option<String>,
    label: Option<String>,
    columns: Option<Vec<Column>>,
}

#[derive(Deserialize)]
struct Column {
    label: String,
    name: Option<String>,
    width: Option<i64>,
}

fn shown(journal: &Journal) -> Value {
    json!({
        "id": format!("{ORGANIZATION}-{}", journal.label),
        "activityLabel": journal.label,
        "label": journal.label,
        "organizationLabel": ORGANIZATION,
        "columns": journal.columns,
        "dateCreation": journal.created_at,
    })
}

pub async fn list(State(app): State<App>, _: Viewer) -> Answer {
    Ok(Json(app.read(|db| db.journals()).await?.iter().map(shown).collect()))
}

pub async fn read(State(app): State<App>, _: Viewer, Path(label): Path<String>) -> Answer {
    Ok(Json(shown(&app.read(move |db| db.journal(&label)).await?)))
}

pub async fn create(State(app): State<App>, worker: Worker, Sent(layout): Sent<Layout>) -> Answer {
    let label = layout.activity_label.or(layout.label).unwrap_or_default();
    let column = |Column { label, name, width }| {
        let usual = JournalColumn::plain(&label);
        JournalColumn { label, name: name.unwrap_or(usual.name), width: width.unwrap_or(usual.width) }
    };
    let columns: Vec<_> = layout.columns.into_iter().flatten().map(column).collect();
    Ok(Json(shown(&app.write(worker.actor, move |tx, _| tx.define_journal(&label, &columns)).await?)))
}

pub async fn append(
    State(app): State<App>,
    worker: Worker,
    Path(label): Path<String>,
    Sent(values): Sent<Map<String, Value>>,
) -> Answer {
    let values = hidden(&worker.mask, values);
    app.write(worker.actor, move |tx, actor| tx.add_journal_entry(&label, &values, actor)).await?;
    Ok(Json(json!({})))
}

pub async fn delete(State(app): State<App>, Operator(actor): Operator, Path(label): Path<String>) -> Answer {
    app.write(actor, move |tx, _| tx.delete_journal(&label)).await?;
    Ok(Json(json!({})))
}

/// The log, and its entries in the window, oldest first. Each has a value for every column, in their order.
async fn open(app: App, label: String, window: Window) -> Result<(Journal, impl Stream<Item = store::Result<Post>>)> {
    let (journal, since) = app.read(move |db| Ok((db.journal(&label)?, window.since(db.now)))).await?;
    let (label, columns) = (journal.label.clone(), journal.columns.clone());
    let pages = stream::try_unfold(0, move |after| {
        let (app, label) = (app.clone(), label.clone());
        async move {
            let page = app.store.read_async(move |db| db.journal_entries(&label, since, after, PAGE)).await?;
            let last = page.last().map(|last| last.id);
            Ok::<_, store::Error>(last.map(|last| (stream::iter(page).map(Ok::<_, store::Error>), last)))
        }
    });
    let fill = move |entry: Post| {
        let cell = |label: &String| (label.clone(), entry.details.get(label).cloned().unwrap_or_else(|| "".into()));
        Post { details: columns.iter().map(|column| cell(&column.label)).collect(), ..entry }
    };
    Ok((journal, pages.try_flatten().map_ok(fill)))
}

pub async fn entries(State(app): State<App>, _: Viewer, Path(label): Path<String>, window: Window) -> Result<Response> {
    let (_, entries) = open(app, label, window).await?;
    let mut separator = "";
    let rows = entries.map_ok(move |entry| {
        let row = json!({"id": entry.id.to_string(), "dateCreation": entry.at, "columns": entry.details});
        format!("{}{row}", std::mem::replace(&mut separator, ","))
    });
    let bracket = |bracket: &str| stream::iter([Ok(bracket.to_owned())]);
    let body = Body::from_stream(bracket("[").chain(rows).chain(bracket("]")));
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

pub async fn export(State(app): State<App>, _: Viewer, Path(label): Path<String>, window: Window) -> Result<Response> {
    let (journal, entries) = open(app, label, window).await?;
    let headings = line("date".into(), journal.columns.into_iter().map(|column| column.name));
    let rows = entries.map_ok(|entry| line(entry.at.to_string(), entry.details.values().map(plain)));
    let body = Body::from_stream(stream::iter([Ok(headings)]).chain(rows));
    Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], body).into_response())
}

fn line(first: String, cells: impl Iterator<Item = String>) -> Vec<u8> {
    let mut csv = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    // Writing to memory cannot fail.
    let _ = csv.write_record([first].into_iter().chain(cells.map(|cell| spreadsheet_safe(&cell).into_owned())));
    csv.into_inner().unwrap_or_default()
}

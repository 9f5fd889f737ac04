//! Loads: their receipts and rows, and a file that is uploaded into a pool.

use axum::extract::State;
use schemars::JsonSchema;
use serde::Deserialize;

use super::page::{Page, Paging};
use crate::http::{App, Csv, Json, Operator, Path, Problem, Query, Result, Upload, Viewer};
use crate::load::{self, Import, ImportOptions, Input};
use crate::store::{Load, LoadDetail, LoadFilter, LoadKind, LoadState, Reject};

const LONGEST_NAME: usize = 255;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    /// A parser, a datasource, or the pool of an import.
    source: Option<String>,
    kind: Option<LoadKind>,
    state: Option<LoadState>,
    #[serde(default)]
    newest_first: bool,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    /// Its extension tells the file's type. `upload.csv` if absent.
    pub file_name: Option<String>,
    /// UTF-8 if absent.
    pub encoding: Option<String>,
    /// An applied Format to read it by, in place of the pool's schema.
    pub format: Option<String>,
    /// The record type that makes items, if the Format has several.
    pub record: Option<String>,
}

pub async fn list(State(app): State<App>, _: Viewer, Query(listing): Query<Listing>) -> Result<Json<Page<Load>>> {
    let Listing { source, kind, state, newest_first, paging } = listing;
    let filter = LoadFilter { source, kind, state, newest_first };
    app.read(move |db| paging.page(|load: &Load| load.id, |after, size| db.loads(&filter, after, size))).await.map(Json)
}

pub async fn show(State(app): State<App>, _: Viewer, Path(id): Path<i64>) -> Result<Json<LoadDetail>> {
    app.read(move |db| db.load_detail(id)).await.map(Json)
}

pub async fn rejects(
    State(app): State<App>,
    _: Viewer,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Reject>>> {
    let page = app.read(move |db| {
        db.load(id)?;
        paging.page(|reject: &Reject| reject.number, |after, size| db.load_rejects(id, after.unwrap_or(0), size))
    });
    page.await.map(Json)
}

pub async fn export(State(app): State<App>, _: Viewer, Path(id): Path<i64>) -> Result<Csv> {
    let load = app.read(move |db| db.load(id)).await?;
    Csv::stream(app, &format!("load-{id}"), move |store, out| Ok(load::write_csv(store, &load, out)?)).await
}

pub async fn retry(State(app): State<App>, Operator(actor): Operator, Path(id): Path<i64>) -> Result<Json<Load>> {
    let load = app.blocking(move |store| Ok(load::retry(store, id)?)).await?;
    tracing::info!("`{}` retried {}", actor.name, load.title());
    Ok(Json(load))
}

pub async fn reload(State(app): State<App>, Operator(actor): Operator, Path(name): Path<String>) -> Result<Json<Load>> {
    app.write(actor, move |tx, actor| tx.reload(&name, actor)).await.map(Json)
}

pub async fn import(
    State(app): State<App>,
    Operator(actor): Operator,
    Path(pool): Path<String>,
    Query(Reading { file_name, encoding, format, record }): Query<Reading>,
    Upload(file): Upload,
) -> Result<Json<Load>> {
    let name = file_name.unwrap_or_else(|| "upload.csv".into());
    if name.len() > LONGEST_NAME || name.contains(|letter: char| letter == '/' || letter.is_control()) {
        return Err(Problem::invalid(format!("`fileName` is a name of up to {LONGEST_NAME} bytes, with no folder")));
    }
    let load = app.blocking(move |store| {
        // The upload may have outlasted its token.
        store.read(|db| db.vouch_for(&actor))?;
        let input = Input::new(file, &std::path::Path::new("/upload").join(name))?;
        let options = ImportOptions { format, record, encoding };
        Ok(Import { pool: &pool, input, path: None, options, actor: &actor }.run(store)?)
    });
    load.await.map(Json)
}

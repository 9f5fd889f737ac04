//! Reading items, and what an operator does to them.

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page::{Page, Paging};
use crate::format::FlatCsv;
use crate::http::json::{JsonWithValues, Values};
use crate::http::{App, Csv, Json, Operator, Path, Problem, Query, Result, Viewer};
use crate::manifest::ItemState;
use crate::rules::ErrorType;
use crate::store::{self, Actor, Change, Db, Item, ItemDetail, ItemFilter, Tally};
use crate::value::excerpt;

/// Which items of a pool. An item must meet every condition that is given.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Filter {
    /// In one of these states.
    #[serde(default)]
    state: Vec<ItemState>,
    /// With each of these values, written as KEY=VALUE.
    #[serde(default, rename = "where")]
    #[schemars(inner(pattern("^[^=]+=")))]
    equal: Vec<String>,
    /// With this text in one of their values, in any letter case.
    search: Option<String>,
    /// From this load.
    load: Option<i64>,
    /// Claimed by this task.
    task: Option<i64>,
    error_type: Option<ErrorType>,
    /// With exactly this message.
    message: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    #[serde(flatten)]
    paging: Paging,
    #[serde(default)]
    newest_first: bool,
    #[serde(flatten)]
    filter: Filter,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// Laid over the item's values.
    #[serde(default)]
    values: Values,
    #[schemars(range(max = 10))]
    priority: Option<u8>,
}

/// Items by their ids, of which all are changed or none; or those of a `datapool` that match `filter` and allow it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Selection {
    ids: Option<Vec<i64>>,
    datapool: Option<String>,
    /// Without a `state`, a restart takes ERROR items and the others take PENDING ones.
    filter: Option<Filter>,
    /// The most items of `datapool` to change.
    limit: Option<usize>,
    /// For a restart: laid over each item's values.
    values: Option<Values>,
    /// For a restart in bulk: also takes items whose outcome is unknown, although their work may have been done.
    unknown: Option<bool>,
    /// For a cancellation: why.
    message: Option<String>,
    /// For a cancellation: the work has been done, so the items keep their unique keys.
    keep_key: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Changed {
    #[serde(flatten)]
    tally: Tally,
    /// With `ids`: the items as they are now or, after a restart, their new attempts.
    items: Vec<Item>,
}

impl Filter {
    fn on(self, pool: String) -> Result<ItemFilter> {
        let pair = |text: &String| match text.split_once('=') {
            Some((key, value)) if !key.is_empty() => Ok((key.to_owned(), value.to_owned())),
            _ => Err(Problem::invalid(format!("`where` holds `{}`; write it as KEY=VALUE", excerpt(text)))),
        };
        let equal = self.equal.iter().map(pair).collect::<Result<_>>()?;
        let Self { state: states, search, load, task, error_type, message, .. } = self;
        Ok(ItemFilter { pool, states, equal, search, load, task, error_type, message, newest_first: false })
    }
}

pub async fn list(
    State(app): State<App>,
    _: Viewer,
    Path(pool): Path<String>,
    Query(Listing { paging, newest_first, filter }): Query<Listing>,
) -> Result<Json<Page<Item>>> {
    let filter = ItemFilter { newest_first, ..filter.on(pool)? };
    app.read(move |db| paging.page(|item: &Item| item.id, |after, size| db.items(&filter, after, size))).await.map(Json)
}

pub async fn export(
    State(app): State<App>,
    _: Viewer,
    Path(pool): Path<String>,
    Query(filter): Query<Filter>,
) -> Result<Csv> {
    as_csv(app, filter.on(pool)?).await
}

pub async fn as_csv(app: App, filter: ItemFilter) -> Result<Csv> {
    Csv::stream(app, &filter.pool.clone(), move |store, out| {
        let mut csv = FlatCsv::default();
        store.item_pages(&filter, None).try_for_each(|page| Ok(csv.write(&page?, out)?))
    })
    .await
}

pub async fn show(State(app): State<App>, _: Viewer, Path(id): Path<i64>) -> Result<Json<ItemDetail>> {
    app.read(move |db| db.item_detail(id)).await.map(Json)
}

pub async fn edit(
    State(app): State<App>,
    Operator(actor): Operator,
    Path(id): Path<i64>,
    Json(Edit { values, priority }): JsonWithValues<Edit>,
) -> Result<Json<Item>> {
    let edited = app.write(actor, move |tx, actor| {
        let (pool, _) = tx.pool_named(&tx.item(id)?.datapool)?;
        tx.edit_item(id, &values.read(&pool.spec().schema)?, priority, actor)
    });
    edited.await.map(Json)
}

pub async fn restart(
    State(app): State<App>,
    Operator(actor): Operator,
    Json(mut selection): JsonWithValues<Selection>,
) -> Result<Json<Changed>> {
    // Whoever names an item has looked at it.
    let unknown = selection.unknown.take().unwrap_or(selection.ids.is_some());
    let values = selection.values.take().unwrap_or_default();
    let (pool, first) = (selection.datapool.clone(), selection.ids.iter().flatten().next().copied());
    let typed = move |db: &Db| {
        let pool = first.map(|id| db.item(id)).transpose()?.map(|item| item.datapool.to_string()).or(pool);
        let pool = pool.map(|name| db.pool_named(&name)).transpose()?;
        values.read(pool.as_ref().map_or(&[], |(pool, _)| &pool.spec().schema))
    };
    let change = Change::Restart { set: app.read(typed).await?, unknown };
    selection.change(&app, actor, change, ItemState::Error).await
}

pub async fn cancel(
    State(app): State<App>,
    Operator(actor): Operator,
    Json(mut selection): Json<Selection>,
) -> Result<Json<Changed>> {
    let change =
        Change::Cancel { message: selection.message.take(), keep_key: selection.keep_key.take().unwrap_or(false) };
    selection.change(&app, actor, change, ItemState::Pending).await
}

pub async fn delete(
    State(app): State<App>,
    Operator(actor): Operator,
    Json(selection): Json<Selection>,
) -> Result<Json<Changed>> {
    selection.change(&app, actor, Change::Delete, ItemState::Pending).await
}

impl Selection {
    /// The caller has taken out the keys that belong to its change.
    async fn change(self, app: &App, actor: Actor, change: Change, usual: ItemState) -> Result<Json<Changed>> {
        if self.values.is_some() || self.unknown.is_some() || self.message.is_some() || self.keep_key.is_some() {
            return Err(Problem::invalid(
                "`values` and `unknown` are only for a restart, and `message` and `keepKey` for a cancellation",
            ));
        }
        let changed = match self {
            Self { ids: Some(ids), datapool: None, filter: None, limit: None, .. } => {
                app.write(actor, move |tx, actor| by_ids(tx, &ids, &change, actor)).await?
            }
            Self { ids: None, datapool: Some(pool), filter, limit, .. } => {
                let mut filter = match filter {
                    Some(filter) => filter.on(pool)?,
                    None => ItemFilter { pool, ..ItemFilter::default() },
                };
                if filter.states.is_empty() {
                    filter.states.push(usual);
                }
                let tally = app.blocking(move |store| Ok(store.change_matching(&filter, limit, &change, &actor)?));
                Changed { tally: tally.await?, items: Vec::new() }
            }
            _ => return Err(Problem::invalid("give either `ids`, or `datapool` with its `filter` and `limit`")),
        };
        Ok(Json(changed))
    }
}

fn by_ids(tx: &mut store::Tx, ids: &[i64], change: &Change, actor: &Actor) -> store::Result<Changed> {
    let ids = tx.change_items(ids, change, actor)?;
    Ok(Changed { tally: Tally { changed: ids.len(), ..Tally::default() }, items: tx.items_with_ids(&ids)? })
}

//! What a bot does with items: add, claim and report.

use std::time::Duration;

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use crate::http::json::{JsonWithValues, Values};
use crate::http::{App, Json, Path, Problem, Query, Result, Worker};
use crate::manifest::Span;
use crate::runner::secrets::hide_in_report;
use crate::store::{self, Addition, Claim, Exchange, Exchanged, Item, Report, Reported};

const MOST_CLAIMED: usize = 10_000;
const LONGEST_WAIT: Duration = Duration::from_hours(1);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewItem {
    values: Values,
    /// 10 goes first. 0 if absent.
    #[schemars(range(max = 10))]
    priority: Option<u8>,
    /// A time such as 2027-03-01T08:00, or a duration from now such as 2h.
    not_before: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct AddOptions {
    /// Answer with each whole item too.
    #[serde(default)]
    full: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AddReceipt {
    pub added: usize,
    pub duplicates: usize,
    /// One for each item that was sent, in order.
    pub items: Vec<Placed>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Placed {
    /// The new item, or the one that had its key already.
    pub id: i64,
    pub duplicate: bool,
    /// With `full`, unless retention has removed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Item>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wish {
    /// The most items to claim. 1 if absent.
    #[schemars(range(max = MOST_CLAIMED))]
    max: Option<usize>,
    /// How long to wait while no item is ready, up to 1h.
    wait: Option<Span>,
    /// Recorded first, and at once, however long the wait.
    reports: Option<Vec<Report>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Claimed {
    pub items: Vec<Item>,
    /// What became of each report, in order.
    pub reports: Vec<Reported>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Settled {
    /// What became of each report, in order.
    pub reports: Vec<Reported>,
}

pub async fn add(
    State(app): State<App>,
    worker: Worker,
    Path(pool): Path<String>,
    Query(options): Query<AddOptions>,
    Json(items): JsonWithValues<Vec<NewItem>>,
) -> Result<Json<AddReceipt>> {
    let mask = worker.mask.distinctive();
    let written = app.write(worker.actor, move |tx, actor| {
        let definition = tx.open_pool(&pool)?.definition;
        let addition = |item: &NewItem| {
            let not_before = item.not_before.as_deref().map(|text| tx.time_from(text)).transpose()?;
            let mut values = item.values.read(&definition.spec.schema)?;
            mask.hide_in_object(&mut values);
            Ok(Addition { values, priority: item.priority.unwrap_or(0), not_before })
        };
        let additions = items.iter().map(addition).collect::<store::Result<Vec<_>>>()?;
        let placed = |added: store::Added, db: &store::Db| {
            let item = if options.full { added.item(db)? } else { None };
            Ok(Placed { id: added.id, duplicate: added.duplicate, item })
        };
        tx.add_items(&pool, &additions, actor)?.into_iter().map(|added| placed(added, tx)).collect()
    });
    let items: Vec<Placed> = written.await?;
    let duplicates = items.iter().filter(|placed| placed.duplicate).count();
    Ok(Json(AddReceipt { added: items.len() - duplicates, duplicates, items }))
}

pub async fn claim(
    State(app): State<App>,
    worker: Worker,
    Path(pool): Path<String>,
    Json(wish): Json<Wish>,
) -> Result<Json<Claimed>> {
    let max = wish.max.unwrap_or(1);
    if max > MOST_CLAIMED {
        return Err(Problem::invalid(format!("`max` is over the limit of {MOST_CLAIMED}")));
    }
    let max = if app.withholds_items_from(&worker.actor).await? { 0 } else { max };
    let claim = || Some(Claim { pool: pool.clone(), max, unless_stalled: false });
    let deadline = Instant::now() + wish.wait.map_or(Duration::ZERO, Span::duration).min(LONGEST_WAIT);
    let changes = app.store.changes();
    let mut seen = changes.generation();
    let Exchanged { mut items, reports } = exchange(&app, &worker, wish.reports.unwrap_or_default(), claim()).await?;
    while items.is_empty() && max > 0 && Instant::now() < deadline && !app.is_closing() {
        if timeout_at(deadline, changes.after(seen)).await.is_err() || app.is_closing() {
            break;
        }
        seen = changes.generation();
        items = exchange(&app, &worker, Vec::new(), claim()).await?.items;
    }
    Ok(Json(Claimed { items, reports }))
}

pub async fn report(State(app): State<App>, worker: Worker, Json(reports): Json<Vec<Report>>) -> Result<Json<Settled>> {
    Ok(Json(Settled { reports: exchange(&app, &worker, reports, None).await?.reports }))
}

async fn exchange(app: &App, worker: &Worker, mut reports: Vec<Report>, claim: Option<Claim>) -> Result<Exchanged> {
    for report in &mut reports {
        hide_in_report(&worker.mask, report);
    }
    Ok(app.store.exchange(Exchange { actor: worker.actor.clone(), reports, claim }).await?)
}

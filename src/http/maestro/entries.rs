//! Items, which the SDK calls entries. What a bot changes in one that it holds is the item's output, and an entry shows
//! the item's values with that output laid over them.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::wire::{Answer, Sent, choice, hidden};
use crate::http::json::Values;
use crate::http::{App, Json, Path, Result, Viewer, Worker};
use crate::manifest::ItemState;
use crate::rules::ErrorType;
use crate::store::{self, Actor, Addition, Change, Claim, Db, Error, Exchange, Item, Pool, Report, Role, Tx};
use crate::value::plain;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    priority: Option<u8>,
    values: Option<Values>,
    #[serde(default)]
    state: Value,
    #[serde(default)]
    error_type: Value,
    #[serde(default)]
    message: Value,
}

impl Entry {
    fn values(&self, pool: &Pool) -> store::Result<Map<String, Value>> {
        self.values.as_ref().map_or_else(|| Ok(Map::new()), |values| values.read(&pool.spec().schema))
    }

    /// The values that are not as `item` has them. A client may write `2.0` back as `2`.
    fn edits(&self, pool: &Pool, item: &Item) -> store::Result<Map<String, Value>> {
        let mut edits = match &self.values {
            Some(values) if item.state != ItemState::Pending => values.read_reported(&pool.spec().schema)?,
            _ => self.values(pool)?,
        };
        let stored = item.values_map();
        let is_same = |old: &Value, new: &Value| old == new || (old.is_f64() && old.as_f64() == new.as_f64());
        edits.retain(|key, new| !stored.get(key).is_some_and(|old| is_same(old, new)));
        Ok(edits)
    }

    fn message(&self, worker: &Worker) -> Option<String> {
        Some(worker.mask.hide(&plain(&self.message)).into_owned()).filter(|message| !message.is_empty())
    }
}

fn shown(pool: &Pool, item: &Item) -> Value {
    let mut values = item.values_map();
    values.extend(item.output.iter().flat_map(|output| serde_json::from_str::<Map<_, _>>(output.get())).flatten());
    let marked = pool.spec().schema.iter().filter(|field| field.display);
    let display: Vec<_> = marked.filter_map(|field| values.get(&field.name)).map(plain).collect();
    json!({
        "id": item.id.to_string(),
        "dataPoolLabel": item.datapool,
        "state": item.state,
        "values": values,
        "priority": item.priority,
        "taskId": item.task,
        "parent": item.parent.map(|id| id.to_string()),
        "child": item.child.map(|id| id.to_string()),
        "dateRegister": item.created_at,
        "dateProcessing": item.started_at,
        "dateFinished": item.finished_at,
        "uniqueKey": item.unique_key,
        "displayValue": (!display.is_empty()).then(|| display.join(", ")),
        "message": item.message,
        "errorType": item.error_type,
        "retryIndex": item.attempt - 1,
        "runner": null,
    })
}

fn find(db: &Db, label: &str, id: i64) -> store::Result<(Pool, Item)> {
    let ((pool, _), item) = (db.pool_named(label)?, db.item(id)?);
    if *item.datapool != *label {
        return Err(Error::NotFound(format!("item {id} is in `{}`, not in `{label}`", item.datapool)));
    }
    Ok((pool, item))
}

fn check_added_by(item: &Item, actor: &Actor) -> store::Result<()> {
    if actor.role < Role::Operator && item.user.as_deref() != Some(&actor.name) {
        let (id, name) = (item.id, &actor.name);
        return Err(Error::Forbidden(format!("`{name}` did not add item {id}, so only an OPERATOR can change it")));
    }
    Ok(())
}

pub async fn read(State(app): State<App>, _: Viewer, Path((label, id)): Path<(String, i64)>) -> Answer {
    app.read(move |db| find(db, &label, id).map(|(pool, item)| Json(shown(&pool, &item)))).await
}

pub async fn push(
    State(app): State<App>,
    Worker { actor, mask }: Worker,
    Path(label): Path<String>,
    Sent(sent): Sent<Entry, false>,
) -> Answer {
    let mask = mask.distinctive();
    let add = move |tx: &mut Tx, actor: &Actor| {
        let pool = tx.open_pool(&label)?;
        let (values, priority) = (hidden(&mask, sent.values(&pool)?), sent.priority.unwrap_or(0));
        let addition = [Addition { values, priority, not_before: None }];
        let added = tx.add_items(&label, &addition, actor)?.swap_remove(0);
        let forgotten = || {
            json!({
                "id": added.id.to_string(), "dataPoolLabel": label, "state": ItemState::Done, "priority": priority,
                "values": addition[0].values, "message": "a duplicate of a finished item, which retention has removed",
            })
        };
        Ok(Json(added.item(tx)?.map_or_else(forgotten, |item| shown(&pool, &item))))
    };
    app.write(actor, add).await
}

pub async fn pull(State(app): State<App>, worker: Worker, Path(label): Path<String>) -> Result<Response> {
    let max = usize::from(!app.withholds_items_from(&worker.actor).await?);
    let claim = move |tx: &mut Tx, actor: &Actor| {
        let claim = Some(Claim { pool: label.clone(), max, unless_stalled: false });
        let item = tx.exchange(&Exchange { actor: actor.clone(), reports: Vec::new(), claim })?.items.pop();
        Ok((tx.open_pool(&label)?, item))
    };
    Ok(match app.write(worker.actor, claim).await? {
        (pool, Some(item)) => axum::Json(shown(&pool, &item)).into_response(),
        (_, None) => StatusCode::NO_CONTENT.into_response(),
    })
}

/// A report or a `save`. One that comes too late answers with the item as it stands: an error would end the bot.
pub async fn update(
    State(app): State<App>,
    worker: Worker,
    Path((label, id)): Path<(String, i64)>,
    Sent(sent): Sent<Entry, false>,
) -> Answer {
    let state = choice("state", &sent.state, ItemState::ALL)?;
    let error_type = choice("errorType", &sent.error_type, &[ErrorType::System, ErrorType::Business])?;
    let (message, Worker { actor, mask }) = (sent.message(&worker), worker);
    let mask = mask.distinctive();
    let change = move |tx: &mut Tx, actor: &Actor| {
        let (pool, item) = find(tx, &label, id)?;
        let (edits, priority) = (sent.edits(&pool, &item)?, sent.priority.unwrap_or(item.priority));
        let report = match state {
            Some(ItemState::Done) => Some(Report::done(id)),
            Some(ItemState::Error) => Some(Report::error(id, error_type.unwrap_or_default(), None)),
            _ => None,
        };
        if report.is_none() && item.state == ItemState::Pending {
            check_added_by(&item, actor)?;
            let item = tx.edit_item(id, &hidden(&mask, edits), Some(priority), actor)?;
            return Ok(Json(shown(&pool, &item)));
        }
        let output = Some(hidden(&mask, edits)).filter(|edits| !edits.is_empty());
        tx.save_progress(id, output.as_ref(), message.as_deref(), priority)?;
        if let Some(report) = report {
            let reports = vec![Report { message: message.clone(), output, ..report }];
            let answer = tx.exchange(&Exchange { actor: actor.clone(), reports, claim: None })?.reports.swap_remove(0);
            if let (Some(why), Some(own)) = (answer.message, actor.holder) {
                tx.append_log(own.task, Some(id), &format!("[a report was not taken: {why}]\n"))?;
            }
        }
        Ok(Json(shown(&pool, &tx.item(id)?)))
    };
    app.write(actor, change).await
}

fn withdraw(tx: &mut Tx, label: &str, id: i64, change: &Change, actor: &Actor) -> store::Result<Pool> {
    let (pool, item) = find(tx, label, id)?;
    check_added_by(&item, actor)?;
    tx.change_items(&[id], change, actor).map(|_| pool)
}

pub async fn cancel(
    State(app): State<App>,
    worker: Worker,
    Path((label, id)): Path<(String, i64)>,
    Sent(sent): Sent<Entry>,
) -> Answer {
    let change = Change::Cancel { message: sent.message(&worker), keep_key: false };
    app.write(worker.actor, move |tx, actor| {
        let pool = withdraw(tx, &label, id, &change, actor)?;
        Ok(Json(shown(&pool, &tx.item(id)?)))
    })
    .await
}

pub async fn delete(State(app): State<App>, worker: Worker, Path((label, id)): Path<(String, i64)>) -> Answer {
    app.write(worker.actor, move |tx, actor| withdraw(tx, &label, id, &Change::Delete, actor)).await?;
    Ok(Json(json!({})))
}

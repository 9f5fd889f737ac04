//! Pools, and their settings under the SDK's names. A limit of 0 there means that there is none.

use axum::extract::State;
use axum::http::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{Answer, Sent, Trusted, choice};
use crate::clock::MINUTE;
use crate::http::{App, Json, Operator, Path, Result, Viewer, access};
use crate::manifest::{AbortOnError, AutoRetry, ConsumptionPolicy, Datapool, Field, Span, Trigger};
use crate::rules::PoolState;
use crate::store::{Pool, Role, Standing, Tx};
use crate::value::FieldType;

const NO_TIME_LIMIT: Span = Span::hours(24 * 36_500);
const FIELD_TYPES: [FieldType; 3] = [FieldType::Text, FieldType::Integer, FieldType::Double];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    #[serde(default)]
    label: String,
    name: Option<String>,
    default_automation: Option<String>,
    default_activity: Option<String>,
    #[serde(default)]
    consumption_policy: Value,
    #[serde(default)]
    trigger: Value,
    schema: Option<Vec<SchemaField>>,
    auto_retry: Option<bool>,
    max_auto_retry: Option<u32>,
    abort_on_error: Option<bool>,
    max_errors_before_inactive: Option<u32>,
    enable_processing_time: Option<bool>,
    item_max_processing_time: Option<u32>,
    active: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SchemaField {
    label: String,
    #[serde(default, rename = "type")]
    field_type: Value,
    unique_id: Option<bool>,
    display_value: Option<bool>,
}

/// The SDK knows three types. Values of the others are text in JSON, but for BOOLEAN.
fn nearest_type(field_type: FieldType) -> FieldType {
    if FIELD_TYPES.contains(&field_type) { field_type } else { FieldType::Text }
}

fn minutes(limit: Span) -> u32 {
    if limit >= NO_TIME_LIMIT { 0 } else { ((limit.millis() + MINUTE - 1) / MINUTE) as u32 }
}

/// A limit and the switch beside it, as one number. `None` if neither says anything.
fn limit(switch: Option<bool>, limit: Option<u32>) -> Option<u32> {
    if switch == Some(false) { Some(0) } else { limit }
}

impl Settings {
    /// What is left out, or only echoed, stays as it is.
    fn laid_over(&self, mut spec: Datapool) -> Result<Datapool> {
        spec.description = self.name.clone().filter(|name| *name != spec.name).or(spec.description);
        let automation = self.default_automation.clone().or(self.default_activity.clone());
        spec.default_automation = automation.filter(|name| !name.is_empty()).or(spec.default_automation);
        spec.trigger = choice("trigger", &self.trigger, Trigger::ALL)?.unwrap_or(spec.trigger);
        spec.consumption_policy = choice("consumptionPolicy", &self.consumption_policy, ConsumptionPolicy::ALL)?
            .unwrap_or(spec.consumption_policy);
        if let Some(retries) = limit(self.auto_retry, self.max_auto_retry) {
            let plain = AutoRetry { max_attempts: 0, backoff: Span::seconds(1), after_timeout: false };
            let retry = AutoRetry { max_attempts: retries.saturating_add(1), ..spec.auto_retry.unwrap_or(plain) };
            spec.auto_retry = (retries > 0).then_some(retry);
        }
        if let Some(after_errors) = limit(self.abort_on_error, self.max_errors_before_inactive) {
            spec.abort_on_error = (after_errors > 0).then_some(AbortOnError { after_errors });
        }
        let time = limit(self.enable_processing_time, self.item_max_processing_time);
        spec.item_max_processing_time = match time.filter(|time| *time != minutes(spec.item_max_processing_time)) {
            None => spec.item_max_processing_time,
            Some(0) => NO_TIME_LIMIT,
            Some(time) => Span::from_millis(i64::from(time) * MINUTE).min(NO_TIME_LIMIT),
        };
        if let Some(fields) = &self.schema {
            spec.schema = fields.iter().map(|field| field.laid_over(&spec.schema)).collect::<Result<_>>()?;
        }
        Ok(spec)
    }
}

impl SchemaField {
    fn laid_over(&self, schema: &[Field]) -> Result<Field> {
        let old = schema.iter().find(|old| old.name == self.label).cloned().unwrap_or_default();
        let new_type =
            choice("type", &self.field_type, &FIELD_TYPES)?.filter(|new| *new != nearest_type(old.field_type));
        Ok(Field {
            name: self.label.clone(),
            field_type: new_type.unwrap_or(old.field_type),
            unique: self.unique_id.unwrap_or(old.unique),
            display: self.display_value.unwrap_or(old.display),
            ..old
        })
    }
}

fn shown((pool, state): &(Pool, PoolState)) -> Value {
    let spec = pool.spec();
    let field = |field: &Field| {
        let field_type = nearest_type(field.field_type).to_string();
        json!({"label": field.name, "type": field_type, "uniqueId": field.unique, "displayValue": field.display})
    };
    json!({
        "id": pool.id.to_string(),
        "label": spec.name,
        "name": spec.description.as_ref().unwrap_or(&spec.name),
        "defaultActivity": spec.default_automation,
        "consumptionPolicy": spec.consumption_policy,
        "trigger": spec.trigger,
        "schema": spec.schema.iter().map(field).collect::<Value>(),
        "autoRetry": spec.auto_retry.is_some(),
        "maxAutoRetry": spec.auto_retry.map_or(0, |retry| retry.max_attempts - 1),
        "abortOnError": spec.abort_on_error.is_some(),
        "maxErrorsBeforeInactive": spec.abort_on_error.map_or(0, |abort| abort.after_errors),
        "enableProcessingTime": spec.item_max_processing_time < NO_TIME_LIMIT,
        "itemMaxProcessingTime": minutes(spec.item_max_processing_time),
        "active": state.is_active(),
        "repositoryLabel": "DEFAULT",
    })
}

async fn answer(app: &App, label: String) -> Answer {
    let pool = app.read(move |db| db.pool_named(&label)).await?;
    pool.0.refuse_if_dropped()?;
    Ok(Json(shown(&pool)))
}

pub async fn list(State(app): State<App>, _: Viewer) -> Answer {
    let pools = app.read(|db| db.pools()).await?;
    Ok(Json(pools.iter().filter(|(pool, _)| pool.standing != Standing::Dropped).map(shown).collect()))
}

pub async fn read(State(app): State<App>, _: Viewer, Path(label): Path<String>) -> Answer {
    answer(&app, label).await
}

/// Bots ask before every item, so the token and the pool's one row of counts share a read.
pub async fn summary(State(app): State<App>, headers: HeaderMap, Path(label): Path<String>) -> Answer {
    let token = access::token(&headers)?.to_owned();
    let found = app.read(move |db| db.authenticate(&token)?.map(|_| db.pool_named(&label)).transpose()).await?;
    let (_, state) = found.ok_or_else(access::unknown_token)?;
    let PoolState { counts, totals, .. } = &state;
    Ok(Json(json!({
        "countPending": state.ready(),
        "countProcessing": counts.processing,
        "countDone": counts.done,
        "countError": counts.error,
        "countTimeout": counts.timeout,
        "countCanceled": counts.canceled,
        "avgDone": totals.processing_ms / (totals.done + totals.errors).max(1) / 1000,
        "active": state.is_active(),
    })))
}

pub async fn create(State(app): State<App>, Operator(actor): Operator, Sent(sent): Sent<Settings>) -> Answer {
    let spec = sent.laid_over(Datapool { active: sent.active.unwrap_or(true), ..Datapool::named(&sent.label) })?;
    app.write(actor, move |tx, actor| tx.create_unmanaged_pool(&spec, actor)).await?;
    answer(&app, sent.label).await
}

/// The SDK sends every setting back with each `activate` and `deactivate`.
pub async fn update(
    State(app): State<App>,
    Trusted(worker): Trusted,
    Path(label): Path<String>,
    Sent(sent): Sent<Settings>,
) -> Answer {
    let name = label.clone();
    let (pool, _) = app.read(move |db| db.pool_named(&name)).await?;
    let is_open = pool.standing == Standing::Unmanaged && worker.actor.role == Role::Operator;
    let spec = is_open.then(|| sent.laid_over(pool.spec().clone())).transpose()?.filter(|spec| spec != pool.spec());
    let change = move |tx: &mut Tx, actor: &_| {
        spec.as_ref().map(|spec| tx.change_unmanaged_pool(spec, actor)).transpose()?;
        sent.active.map(|active| tx.switch_pool(pool.name(), active, actor)).transpose()
    };
    app.write(worker.actor, change).await?;
    answer(&app, label).await
}

pub async fn delete(State(app): State<App>, Operator(actor): Operator, Path(label): Path<String>) -> Answer {
    app.write(actor, move |tx, actor| tx.drop_unmanaged_pool(&label, actor)).await?;
    Ok(Json(json!({})))
}

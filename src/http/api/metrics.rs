//! Figures for Prometheus. They come from the store's running counts, so a scrape costs the same at any size, and
//! every runner of a store gives the same answer.

use std::sync::atomic::AtomicU64;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use serde_json::json;

use crate::http::openapi::{Operation, Output};
use crate::http::{App, Problem, Result, Viewer};
use crate::rules::Totals;
use crate::store::{self, Db, LoadState, LoadTotals, PoolStatus};

type Labels = Vec<(&'static str, String)>;

pub struct Metrics(String);

impl IntoResponse for Metrics {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], self.0).into_response()
    }
}

impl Output for Metrics {
    fn describe(operation: &mut Operation) {
        operation.answer("application/openmetrics-text", &json!({"type": "string"}));
    }
}

pub async fn scrape(State(app): State<App>, _: Viewer) -> Result<Metrics> {
    let (Figures(registry), mut text) = (app.read(Figures::of).await?, String::new());
    encode(&mut text, &registry).map_err(Problem::internal)?;
    Ok(Metrics(text))
}

struct Figures(Registry);

impl Figures {
    fn of(db: &Db) -> store::Result<Self> {
        let (status, mut figures) = (db.status()?, Self(Registry::with_prefix("nightdesk")));
        figures.pools(db, &status.datapools)?;
        figures.loads(&db.load_totals()?);
        let automations = || status.automations.iter().map(|bot| (vec![("automation", bot.name.clone())], bot));
        figures.gauge("processes", "Running processes", automations().map(|(of, bot)| (of, bot.running as f64)));
        figures.gauge(
            "tasks_pending",
            "Tasks that have not started",
            automations().map(|(of, bot)| (of, bot.pending as f64)),
        );
        figures.gauge("runners", "Runners that are up", [(Vec::new(), status.runners.len() as f64)]);
        figures.gauge("revision", "The applied revision", [(Vec::new(), status.revision as f64)]);
        Ok(figures)
    }

    fn pools(&mut self, db: &Db, pools: &[PoolStatus]) -> store::Result<()> {
        let label = |pool: &PoolStatus| ("datapool", pool.name.clone());
        let each = |figure: fn(&PoolStatus) -> f64| pools.iter().map(move |pool| (vec![label(pool)], figure(pool)));
        let by_state = pools.iter().flat_map(|pool| {
            pool.counts
                .iter()
                .map(move |(state, count)| (vec![label(pool), ("state", state.to_string())], *count as f64))
        });
        self.gauge("items", "Stored items", by_state);
        self.gauge("items_ready", "PENDING items that can be claimed now", each(|pool| pool.ready as f64));
        self.gauge("datapool_active", "1 unless the pool is paused or aborted", each(|pool| pool.active.into()));
        self.gauge("datapool_aborted", "1 after too many errors in a row", each(|pool| pool.aborted.into()));
        self.gauge("datapool_stalled", "1 while a broken bot is not started", each(|pool| pool.stalled.into()));

        let age = |pool: &PoolStatus| {
            let is_empty = pool.state.counts.queued == 0;
            let oldest = if is_empty { None } else { db.oldest_ready(&db.pool_named(&pool.name)?.0)? };
            Ok((vec![label(pool)], oldest.map_or(0.0, |added| seconds((db.now - added.0).max(0)))))
        };
        let ages = pools.iter().map(age).collect::<store::Result<Vec<_>>>()?;
        self.gauge("oldest_waiting_item_seconds", "The age of the oldest item that is due and not held back", ages);

        let total =
            |figure: fn(&Totals) -> f64| pools.iter().map(move |pool| (vec![label(pool)], figure(&pool.state.totals)));
        self.counter("items_added", "Items added, without retries", total(|totals| totals.added as f64));
        self.counter("items_done", "Items that ended as DONE", total(|totals| totals.done as f64));
        self.counter("item_errors", "Attempts that ended as ERROR", total(|totals| totals.errors as f64));
        self.counter("items_failed", "Errors that were not retried", total(|totals| totals.failed as f64));
        self.counter("item_timeouts", "Items that became TIMEOUT", total(|totals| totals.timeouts as f64));
        self.counter(
            "outputs_refused",
            "Outputs that the next pool refused",
            total(|totals| totals.outputs_refused as f64),
        );
        self.counter(
            "item_processing_seconds",
            "Time from claim to report",
            total(|totals| seconds(totals.processing_ms)),
        );
        Ok(())
    }

    fn loads(&mut self, totals: &[LoadTotals]) {
        let labels = |of: &LoadTotals, last| vec![("kind", of.kind.to_string()), ("source", of.source.clone()), last];
        let each = |figure: fn(&LoadTotals) -> f64| {
            totals.iter().map(move |of| (labels(of, ("state", of.state.to_string())), figure(of)))
        };
        self.counter("loads", "Loads that ended", each(|of| of.loads as f64));
        self.counter("load_seconds", "Time that loads took", each(|of| seconds(of.took_ms)));
        self.gauge("last_load_timestamp_seconds", "When a load last ended", each(|of| seconds(of.last_ended_at.0)));
        // A load that failed halfway counts its records when a retry completes it.
        let records = totals.iter().filter(|of| of.state == LoadState::Loaded).flat_map(|of| {
            [("added", of.added), ("duplicate", of.duplicates), ("filtered", of.filtered), ("rejected", of.rejected)]
                .map(|(outcome, count)| (labels(of, ("outcome", outcome.into())), count as f64))
        });
        self.counter("load_records", "The records of completed loads", records);
    }

    fn gauge(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        for (labels, value) in samples {
            family.get_or_create(&labels).set(value);
        }
        self.0.register(name, help, family);
    }

    fn counter(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Counter<f64, AtomicU64>>::default();
        for (labels, value) in samples {
            family.get_or_create(&labels).inc_by(value);
        }
        self.0.register(name, help, family);
    }
}

fn seconds(millis: i64) -> f64 {
    millis as f64 / 1000.0
}

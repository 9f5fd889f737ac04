//! Listing and showing items.

use anyhow::Result;
use clap::Args;
use serde_json::Value;

use super::Filters;
use crate::cli::connect::Connect;
use crate::cli::output::{Output, TABLE_ROWS, facts, grid, local_time, optional, plain, printable, span};
use crate::cli::{Exit, say};
use crate::store::{Item, ItemDetail};
use crate::value::excerpt;

/// List a pool's items, oldest first
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk items list invoices --state ERROR
  nightdesk items list invoices --where supplier=Acme -o json")]
pub struct List {
    pool: String,
    #[command(flatten)]
    filters: Filters,
}

/// Show an item with its attempts, its source and its part of the log
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk items show 42")]
pub struct Show {
    id: i64,
}

fn state(item: &Item) -> String {
    match item.error_type {
        Some(_) if item.outcome_unknown => format!("{} (outcome unknown)", item.state),
        Some(error_type) => format!("ERROR ({error_type})"),
        None => item.state.to_string(),
    }
}

fn remark(item: &Item) -> String {
    let refused = item.output_refused.as_ref().map(|why| format!("output refused: {why}"));
    let retried = item.child.map(|child| format!("next attempt: {child}"));
    [item.message.clone(), refused, retried].into_iter().flatten().collect::<Vec<_>>().join("; ")
}

impl List {
    pub fn run(self, connect: &Connect, output: Output) -> Result<Exit> {
        let store = connect.open()?;
        let (pool, _) = store.read(|db| db.pool_named(&self.pool))?;
        let fields: Vec<_> = pool.spec().display_fields().map(|field| field.name.as_str()).collect();
        let values = if fields.is_empty() { &["VALUES"] } else { &fields[..] };
        let headings = [&["ID", "STATE", "PRIORITY"], values, &["CREATED", "TOOK", "MESSAGE"]].concat();
        let mut listing = output.listing(&headings, |item: &Item| {
            let map = item.values_map();
            let mut shown: Vec<_> = fields.iter().map(|name| plain(map.get(*name).unwrap_or(&Value::Null))).collect();
            if fields.is_empty() {
                let pairs = map.iter().take(4).map(|(name, value)| format!("{name}={}", excerpt(&plain(value))));
                shown.push(pairs.collect::<Vec<_>>().join(" "));
            }
            let front = vec![item.id.to_string(), state(item), item.priority.to_string()];
            [front, shown, vec![local_time(item.created_at), span(item.processing_ms), remark(item)]].concat()
        });
        let cap = (output.is_table() && self.filters.limit.is_none()).then_some(TABLE_ROWS);
        let (filter, mut listed) = (self.filters.on(self.pool), 0);
        for page in store.item_pages(&filter, self.filters.limit.or(cap.map(|cap| cap + 1))) {
            let page = page?;
            listed += page.len();
            listing.page(&page[..page.len().min(cap.unwrap_or(usize::MAX))])?;
        }
        listing.finish()?;
        if cap.is_some_and(|cap| listed > cap) {
            say!("these are the first {TABLE_ROWS}; `--limit N` lists more, and `-o json` or `-o csv` all");
        }
        Ok(Exit::Fine)
    }
}

impl Show {
    pub fn run(self, connect: &Connect, output: Output) -> Result<Exit> {
        let detail = connect.open()?.read(|db| db.item_detail(self.id))?;
        output.show(&detail, describe_detail)?;
        Ok(Exit::Fine)
    }
}

pub fn describe(item: &Item) -> String {
    let source = item.source.as_ref().map(|source| {
        let file = source.header.get("fileName").map(plain).unwrap_or_default();
        format!("{file}{} (load {})", optional(source.line.map(|line| format!(", line {line}"))), source.load)
    });
    let about = facts([
        ("item", format!("{} in {}", item.id, item.datapool)),
        ("state", state(item)),
        ("message", remark(item)),
        ("priority", item.priority.to_string()),
        ("attempt", item.attempt.to_string()),
        ("parent", optional(item.parent)),
        ("output of", optional(item.origin.map(|origin| format!("item {origin}")))),
        ("task", optional(item.task)),
        ("user", optional(item.user.as_ref())),
        ("reference", optional(item.reference.as_ref())),
        ("sequence key", optional(item.sequence_key.as_ref())),
        ("source", optional(source)),
        ("created", local_time(item.created_at)),
        ("not before", local_time(item.not_before)),
        ("started", local_time(item.started_at)),
        ("finished", local_time(item.finished_at)),
        ("processing time", span(item.processing_ms)),
        ("lifecycle", span(item.lifecycle_ms)),
        ("output", optional(item.output.as_ref())),
    ]);
    let values = item.values_map().into_iter().map(|(name, value)| vec![name, plain(&value)]);
    format!("{about}\n{}", grid(&["FIELD", "VALUE"], values))
}

fn describe_detail(detail: &ItemDetail) -> String {
    let mut parts = vec![describe(&detail.item)];
    if detail.attempts.len() > 1 {
        let row = |item: &Item| {
            let message = optional(item.message.as_ref());
            vec![item.attempt.to_string(), item.id.to_string(), state(item), local_time(item.finished_at), message]
        };
        parts.push(grid(&["ATTEMPT", "ITEM", "STATE", "FINISHED", "MESSAGE"], detail.attempts.iter().map(row)));
    }
    if !detail.actions.is_empty() {
        parts.push(crate::cli::output::actions(&detail.actions));
    }
    if !detail.log.is_empty() {
        parts.push(format!("LOG\n{}\n", printable(detail.log.trim_end())));
    }
    parts.join("\n")
}

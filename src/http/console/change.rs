//! Restarting, canceling and deleting items: a page that says how many it touches, and then the change.
//!
//! No item that was added after that page was shown is touched.

use axum::response::Response;
use maud::{Markup, html};
use serde_json::Map;

use super::form::{Fields, Form};
use super::item_list::{self, filters_in};
use super::layout::{POOLS, Page};
use super::paths;
use super::text::{capitalized, counted, prose, shortened};
use super::visit::Visit;
use super::widgets::{button, callout, card};
use crate::http::{Path, Result};
use crate::manifest::ItemState;
use crate::store::{self, Change, Db, ItemFilter, Reach, Tally};

const PREVIEWED: usize = 10;

struct Order {
    verb: &'static str,
    change: Change,
    /// With `all`, the items that match. Otherwise those in `ids`.
    filter: Option<ItemFilter>,
    ids: Vec<i64>,
}

impl Order {
    fn read(pool: &str, sent: &Fields) -> store::Result<Self> {
        let (verb, change, usual) = match sent.get("do") {
            Some("restart") => ("restart", Change::Restart { set: Map::new(), unknown: false }, ItemState::Error),
            Some("cancel") => (
                "cancel",
                Change::Cancel { message: sent.filled("why").map(Into::into), keep_key: false },
                ItemState::Pending,
            ),
            Some("delete") => ("delete", Change::Delete, ItemState::Pending),
            _ => return Err(store::Error::Invalid("choose to restart, cancel or delete".into())),
        };
        let mut filter = sent.filled("all").map(|_| item_list::filter(pool, sent)).transpose()?;
        // As on the command line, work that is done is restarted only for someone who asks for that state.
        if let Some(filter) = filter.as_mut().filter(|filter| filter.states.is_empty()) {
            filter.states.push(usual);
        }
        let ids = sent.all("id").map(str::parse).collect::<Result<_, _>>();
        Ok(Self {
            verb,
            change,
            filter,
            ids: ids.map_err(|_| store::Error::Invalid("an item’s `id` is a number".into()))?,
        })
    }

    fn consequence(&self) -> &'static str {
        match self.change {
            Change::Restart { .. } => {
                "Each becomes a new pending item with the same values, and a bot does its work again."
            }
            Change::Cancel { .. } => "Canceled items stay on record, and no bot works on them. They can be restarted.",
            Change::Delete => "Deleted items are gone for good. To keep them on record, cancel them instead.",
        }
    }

    fn rule(&self) -> &'static str {
        match self.change {
            Change::Restart { .. } => {
                "Only finished items can be restarted, and only once. One whose outcome is unknown is restarted from its own page."
            }
            Change::Cancel { .. } => "Only pending items can be canceled, and failed ones that came from a load.",
            Change::Delete => "Only pending items can be deleted.",
        }
    }
}

fn question(visit: &Visit, order: &Order, reach: &Reach, amount: &str, back: &str) -> Markup {
    let repeats_work =
        order.verb == "restart" && order.filter.as_ref().is_some_and(|filter| filter.states == [ItemState::Done]);
    html! { form.card.narrow method="post" action=(visit.uri.path()) {
        (visit.proof_field())
        (visit.query.without(&["newest"]).with("newest", reach.newest).hidden())
        div.padded.stack {
            p { (order.consequence()) }
            @if let Some(filter) = &order.filter { p {
                "This takes every " @for state in &filter.states { (state.to_string().to_lowercase()) } " item"
                @for (name, value) in &filters_in(&visit.query).without(&["state"]).0 { ", with the " (name) " " code { (shortened(value, 80)) } }
                ". Items that arrive from now on are left alone."
            } }
            @if repeats_work { (callout("warn", "These items are done. Their work will be done a second time.")) }
            @if reach.left.passed_over > 0 {
                (callout("info", html! { (counted(reach.left.passed_over as i64, "other item")) " will be left alone. " (order.rule()) }))
            }
            @if order.verb == "cancel" { label.field { span.name { "Reason" span.hint { "optional" } } input name="why"; } }
        }
        div.submit {
            button.button.primary.risky[order.verb != "restart"] { (capitalized(order.verb)) " " (amount) }
            (button(back, "Go back"))
        }
    } }
}

fn page(db: &Db, visit: &Visit, name: &str) -> store::Result<Page> {
    let (order, (pool, _)) = (Order::read(name, &visit.query)?, db.pool_named(name)?);
    let (reach, picked) = match &order.filter {
        Some(filter) => (db.reach(filter, &order.change)?, Vec::new()),
        None => (db.reach_among(&order.ids, &order.change)?, db.items_with_ids(&order.ids)?),
    };
    if let Some(stray) = picked.iter().find(|item| *item.datapool != *name) {
        return Err(store::Error::Invalid(format!("item {} is not in `{name}`", stray.id)));
    }
    let back = filters_in(&visit.query).on(&paths::pool(name));
    let amount = format!("{}{}", if reach.is_exact { "" } else { "up to " }, counted(reach.items, "item"));
    let (title, question) = if reach.items == 0 {
        let why = if order.filter.is_none() && order.ids.is_empty() { "No item was selected." } else { order.rule() };
        let body = html! { div.card.narrow { p.padded { (why) } div.submit { (button(&back, "Go back")) } } };
        (format!("Nothing to {}", order.verb), body)
    } else {
        (format!("{} {amount}?", capitalized(order.verb)), question(visit, &order, &reach, &amount, &back))
    };
    let done = picked
        .iter()
        .filter(|item| order.verb == "restart" && item.state == ItemState::Done && item.child.is_none())
        .count();
    let more = html! { @if picked.len() > PREVIEWED { span.quiet { "The first " (PREVIEWED) " of " (picked.len()) } } };
    let body = html! {
        @if done > 0 { div.narrow {
            (callout("warn", prose(&format!("the work of {} is done already, and would be done a second time.", counted(done as i64, "selected item")))))
        } }
        (question)
        @if !picked.is_empty() { (card("Selected", more, item_list::table(visit, &pool, &picked[..picked.len().min(PREVIEWED)], false))) }
    };
    Ok(Page::form(POOLS, title, body, None).under(name, back))
}

pub async fn ask(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    visit.show(move |db, visit| page(db, visit, &name)).await
}

pub async fn make(Path(name): Path<String>, Form(visit, form): Form) -> Result<Response> {
    let (Order { change, filter, ids, .. }, newest) = (Order::read(&name, &form)?, form.read("newest")?.unwrap_or(0));
    let (done, actor) = (change.past_tense(), visit.actor.clone());
    let Tally { changed, passed_over, reason } = match filter {
        Some(filter) => {
            visit
                .app
                .blocking(move |store| Ok(store.change_matching_up_to(newest, &filter, None, &change, &actor)?))
                .await?
        }
        None => visit.write(move |tx, actor| tx.change_where_possible(&ids, &change, actor)).await?,
    };
    let left =
        reason.map(|reason| format!(" Left {} alone; the first: {reason}.", counted(passed_over as i64, "item")));
    let notice = format!("{done} {}.{}", counted(changed as i64, "item"), left.unwrap_or_default());
    Ok(visit.lead_to(&filters_in(&form).on(&paths::pool(&name)), &notice))
}

//! One datapool: its counts, outcomes, errors and items, and its settings.

use axum::response::Response;
use maud::{Markup, html};

use super::form::{Fields, Form};
use super::layout::{POOLS, Page};
use super::text::{number, prose, shortened};
use super::visit::Visit;
use super::widgets::{badge, callout, card, empty, history, table, tile};
use super::{chart, definition, graph, icons, item_list, paths};
use crate::http::{Path, Result};
use crate::manifest::{Field, ItemState};
use crate::rules::Halt;
use crate::store::{self, Db, ERRORS_GROUPED, Pool, PoolStatus, Role, Standing};
use crate::workflow::NodeKind;

const MESSAGES_LISTED: usize = 5;
/// In bytes. A longer message does not fit in a link.
const LONGEST_LINKED: usize = 2000;

/// Why the pool hands out no item or starts no task, if that is so.
pub fn why_halted(status: &PoolStatus) -> Option<String> {
    Some(match (&status.state.halt, &status.state.stall) {
        (Some(Halt::Declared), _) => "its manifest says `active: false`, so it hands out no item.".into(),
        (Some(Halt::PausedBy(user)), _) => format!("deactivated by {user}, so it hands out no item."),
        (Some(Halt::AbortedAfter(errors)), _) => {
            format!("it stopped after {errors} system errors in a row. Mend their cause, then activate it.")
        }
        (Some(Halt::Dropped), _) => "no manifest declares it any more. Add it again, and run `nightdesk apply`.".into(),
        (None, stall) => format!("{}. Mend the bot, then activate the datapool.", stall.as_ref()?),
    })
}

/// The button that activates a halted pool, or deactivates any other.
pub fn switch(visit: &Visit, status: &PoolStatus) -> Markup {
    let path = paths::pool(&status.name);
    match status.condition() {
        "dropped" => Markup::default(),
        "active" => visit.action(&format!("{path}/deactivate"), "Deactivate"),
        _ => visit.action(&format!("{path}/activate"), "Activate"),
    }
}

/// What the pool's two pages share.
fn frame(visit: &Visit, pool: &Pool, status: &PoolStatus, body: &Markup) -> Page {
    let (path, takes_items) = (paths::pool(pool.name()), pool.standing != Standing::Dropped);
    let actions = html! {
        (switch(visit, status))
        @if takes_items && visit.operates() { a.button href={ (path) "/import" } { (icons::UPLOAD) "Import CSV" } }
        @if takes_items && visit.may(Role::Bot) { a.button.primary href={ (path) "/add" } { (icons::PLUS) "Add entry" } }
    };
    let is_waiting = status.state.counts.pending() > 0;
    let body = html! {
        nav.tabs aria-label="Datapool" { @for (name, tab) in [("Items", path.clone()), ("Settings", format!("{path}/settings"))] {
            a href=(tab) aria-current=[(visit.uri.path().ends_with("/settings") == (name == "Settings")).then_some("page")] { (name) }
        } }
        @if let Some(why) = why_halted(status) { (callout(status.condition(), prose(&why))) }
        @else if let Some(reason) = status.reason.as_ref().filter(|_| is_waiting) { (callout("info", prose(reason))) }
        (body)
    };
    let badge =
        html! { (badge(status.condition())) @if pool.standing == Standing::Unmanaged { span.tag { "unmanaged" } } };
    Page { badge, summary: pool.spec().description.clone(), actions, ..Page::new(POOLS, pool.name(), body) }
}

fn errors(db: &Db, pool: &Pool, status: &PoolStatus) -> store::Result<Markup> {
    let messages = db.error_messages(pool)?;
    let rest: i64 = messages.iter().skip(MESSAGES_LISTED).map(|(_, count)| count).sum();
    let failed = Fields::default().with("state", ItemState::Error);
    let path = paths::pool(pool.name());
    let body = html! {
        @if messages.is_empty() { (empty("No errors to look at", "failed items are grouped here until they are tried again.")) }
        @else { ul.rows { @for (message, count) in messages.iter().take(MESSAGES_LISTED) { li {
            @let filter = if message.len() > LONGEST_LINKED { failed.clone() } else { failed.clone().with("message", message) };
            a.grow.clipped href={ (filter.on(&path)) "#items" } title=(shortened(message, 400)) {
                @if message.is_empty() { "No message" } @else { (shortened(message, 160)) }
            }
            strong.number { (number(*count)) }
        } } } }
    };
    let note = html! { span.quiet {
        @if rest > 0 { (number(rest)) " more with other messages" }
        @else if status.state.counts.error > ERRORS_GROUPED as i64 { "Among the latest " (number(ERRORS_GROUPED as i64)) }
    } };
    Ok(card("Errors by message", note, body))
}

pub async fn show(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let (pool, status) = (db.pool_named(&name)?.0, db.pool_status(&name)?);
        let filter = item_list::filter(&name, &visit.query)?;
        let (path, kept) = (paths::pool(&name), visit.query.without(&["state", "older", "newer", "message"]));
        let body = html! {
            nav.tiles aria-label="Items by state" { @for (state, count) in &status.counts {
                @let is_current = filter.states == [*state];
                @let query = if is_current { kept.clone() } else { kept.clone().with("state", state) };
                (tile(state, *count, Some(&query.on(&path)), is_current))
            } }
            @if status.state.totals.added > 0 { div.split { (chart::outcomes(db, visit, &name)?) (errors(db, &pool, &status)?) } }
            (item_list::show(db, visit, &pool, &status, &filter)?)
        };
        Ok(Page { is_still: filter.search.is_some(), ..frame(visit, &pool, &status, &body) })
    });
    page.await
}

fn schema(fields: &[Field]) -> Markup {
    let rows = html! { @for field in fields { tr {
        td { (field.name) }
        td { code { (field.field_type) } }
        td { @if field.is_required() { span.tag { "required" } " " } @if field.unique { span.tag { "unique" } } }
        td.quiet.fill title=[&field.description] { (field.description.as_deref().unwrap_or_default()) }
    } } };
    let body = match fields {
        [] => empty("No schema", "an item may have any fields. Declare a `schema` to have them checked."),
        _ => table("Schema", &["Field", "Type", "Rules", "Description"], rows),
    };
    card("Schema", "", body)
}

pub async fn settings(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let (pool, status) = (db.pool_named(&name)?.0, db.pool_status(&name)?);
        let body = html! {
            div.split {
                div.column { (schema(&pool.spec().schema)) (history(visit, &db.pool_actions(&pool, 20)?)) }
                (definition::settings(pool.spec(), &["schema"]))
            }
            (graph::around(db, &db.status()?, NodeKind::Datapool, &name)?)
        };
        Ok(frame(visit, &pool, &status, &body))
    });
    page.await
}

async fn set_active(name: String, is_active: bool, Form(visit, form): Form) -> Result<Response> {
    let notice = format!("{} `{name}`.", if is_active { "activated" } else { "deactivated" });
    visit.write(move |tx, actor| tx.set_pool_active(&name, is_active, actor)).await?;
    Ok(visit.lead_to(form.back(), &notice))
}

pub async fn activate(Path(name): Path<String>, form: Form) -> Result<Response> {
    set_active(name, true, form).await
}

pub async fn deactivate(Path(name): Path<String>, form: Form) -> Result<Response> {
    set_active(name, false, form).await
}

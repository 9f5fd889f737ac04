//! What needs a person, the gravest first, each with its reason and what to do about it.

use maud::{Markup, html};

use super::text::{counted, number, prose, shortened};
use super::visit::Visit;
use super::widgets::{button, callout, card, look};
use super::{load, paths, pool, sources};
use crate::clock::{Millis, Timestamp};
use crate::rules::TaskState;
use crate::store::{Db, LoadState, PoolStatus, Result, Status, TaskFilter};

/// Failures are listed for this long, which spans a weekend.
const RECENT: Millis = 3 * 24 * 3_600_000;
/// Of each kind.
const MOST: usize = 5;

struct Concern {
    /// The state whose look it has.
    state: &'static str,
    title: String,
    path: String,
    reason: Markup,
    at: Option<Timestamp>,
    action: Markup,
}

impl Concern {
    fn new(state: &'static str, title: String, path: String, reason: Markup, action: &str) -> Self {
        Self { state, title, action: button(&path, action), path, reason, at: None }
    }
}

/// The first few of one kind, and where the rest are.
fn few(concerns: impl Iterator<Item = Concern>, rest: &str, path: &str) -> Vec<Concern> {
    let mut concerns: Vec<_> = concerns.take(MOST + 1).collect();
    if let Some(last) = concerns.get_mut(MOST) {
        *last = Concern::new(last.state, format!("More {rest}"), path.into(), Markup::default(), "See all");
    }
    concerns
}

fn halted_pool(visit: &Visit, status: &PoolStatus) -> Option<Concern> {
    let (name, condition, pending) = (&status.name, status.condition(), status.state.counts.pending());
    let why = pool::why_halted(status).filter(|_| status.stalled || status.aborted || pending > 0)?;
    let reason = html! { (prose(&why)) @if pending > 0 { " " (counted(pending, "item")) " waiting." } };
    let concern = Concern::new(condition, format!("{name} is {condition}"), paths::pool(name), reason, "Open");
    Some(Concern { action: html! { (concern.action) (pool::switch(visit, status)) }, ..concern })
}

fn timeouts(visit: &Visit, status: &PoolStatus) -> Option<Concern> {
    let count = Some(status.state.counts.timeout).filter(|count| *count > 0)?;
    Some(Concern::new(
        "timeout",
        format!("{} timed out in {}", counted(count, "item"), status.name),
        paths::pool_items(&status.name, "state", "TIMEOUT"),
        prose(
            "nobody reported the outcome, so the work may have been done. Find out, then settle it as done or failed.",
        ),
        if visit.operates() { "Settle" } else { "Open" },
    ))
}

fn failed_items(db: &Db, status: &Status) -> Result<Vec<Concern>> {
    let since = db.now - RECENT;
    let mut concerns = Vec::new();
    for status in
        status.datapools.iter().filter(|pool| pool.state.counts.error > 0 && pool.state.minute * 60_000 >= since)
    {
        let (pool, _) = db.pool_named(&status.name)?;
        let Some((count, is_all, latest)) = db.failures_since(&pool, since)? else { continue };
        let title =
            format!("{}{} failed in {}", if is_all { "" } else { "At least " }, counted(count, "item"), status.name);
        let reason = html! { @if let Some(message) = &latest.message { "The latest: " (shortened(message, 200)) } };
        let path = paths::pool_items(&status.name, "state", "ERROR");
        concerns.push(Concern { at: latest.finished_at, ..Concern::new("error", title, path, reason, "Review") });
        if concerns.len() > MOST {
            break;
        }
    }
    Ok(few(concerns.into_iter(), "datapools with failed items", "/datapools"))
}

fn loads(db: &Db, visit: &Visit, state: LoadState) -> Result<Vec<Concern>> {
    let concern = |load: crate::store::Load| {
        let (name, path) = (load::name(&load), format!("/loads/{}", load.id));
        let concern = if state == LoadState::Failed {
            let reason = prose(&shortened(load.message.as_deref().unwrap_or_default(), 300));
            let concern = Concern::new("failed", format!("{name} failed to load"), path, reason, "Open");
            Concern { action: html! { (concern.action) (load::retry_button(visit, &load)) }, ..concern }
        } else {
            let title = format!("{} of {name} rejected", counted(load.rejected, "row"));
            let reason = html! { "Of " (counted(load.records, "row")) ", " (number(load.added)) " went in. Correct the rejected ones, and load them again." };
            Concern::new("warn", title, path, reason, "Review")
        };
        Concern { at: load.finished_at, ..concern }
    };
    let troubled = db.troubled_loads(state, db.now - RECENT, MOST + 1)?.into_iter().map(concern);
    let rest = if state == LoadState::Failed { "failed loads" } else { "loads with rejected rows" };
    Ok(few(troubled, rest, &format!("/loads?state={state}")))
}

/// The latest failure of each automation.
fn failed_tasks(db: &Db) -> Result<Vec<Concern>> {
    let filter = TaskFilter { state: Some(TaskState::Failed), newest_first: true, ..TaskFilter::default() };
    let mut seen = std::collections::HashSet::new();
    let mut tasks = db.tasks(&filter, None, 200)?;
    tasks.retain(|task| {
        task.finished_at.is_some_and(|at| at.0 >= db.now - RECENT) && seen.insert(task.automation.clone())
    });
    let concerns = tasks.into_iter().map(|task| {
        let title = format!("Task {} of {} failed", task.id, task.automation);
        let reason = prose(&shortened(task.message.as_deref().unwrap_or_default(), 300));
        Concern {
            at: task.finished_at,
            ..Concern::new("failed", title, format!("/tasks/{}", task.id), reason, "Read log")
        }
    });
    Ok(few(concerns, "failed tasks", "/tasks?state=FAILED"))
}

pub fn show(db: &Db, visit: &Visit, status: &Status) -> Result<Markup> {
    let blocked = status.automations.iter().filter_map(|bot| {
        let (title, reason) = (format!("{} cannot start", bot.name), prose(bot.reason.as_ref()?));
        Some(Concern::new("blocked", title, paths::automation(&bot.name), reason, "Open"))
    });
    let held_up = status.parsers.iter().filter_map(|parser| {
        let trouble = sources::trouble(parser)?;
        let (title, reason) = (format!("{} is {trouble}", parser.name), prose(&parser.hindrances.join("; ")));
        Some(Concern::new(trouble, title, paths::parser(&parser.name), reason, "Open"))
    });
    let overdue = db.overdue_parsers()?.into_iter().map(|(name, due)| {
        let (title, reason) = (format!("A file for {name} is overdue"), sources::overdue(visit, due));
        Concern { at: Some(due), ..Concern::new("overdue", title, paths::parser(&name), reason, "Open") }
    });
    let kinds = [
        few(status.datapools.iter().filter_map(|pool| halted_pool(visit, pool)), "halted datapools", "/datapools"),
        few(held_up, "parsers that are held up", "/sources"),
        loads(db, visit, LoadState::Failed)?,
        few(status.datapools.iter().filter_map(|pool| timeouts(visit, pool)), "datapools with timeouts", "/datapools"),
        few(overdue, "overdue files", "/sources"),
        few(blocked, "automations that cannot start", "/automations"),
        failed_items(db, status)?,
        failed_tasks(db)?,
        loads(db, visit, LoadState::Loaded)?,
    ];
    let concerns: Vec<_> = kinds.into_iter().flatten().collect();
    if concerns.is_empty() {
        return Ok(callout(
            "done",
            html! { strong { "Nothing needs attention." } " " span.quiet { "No failure in the last 3 days, and nothing is held up." } },
        ));
    }
    let list = html! { ul.rows.concerns { @for Concern { state, title, path, reason, at, action } in concerns {
        @let (tone, icon) = look(state);
        li id={ "concern-" (state) (path) } {
            span.mark.(tone) { (icon) }
            div.grow { h3 { a href=(path) { (title) } } p.quiet { (reason) } }
            @if let Some(at) = at { span.quiet.minor { (visit.time(at)) } }
            div.tools { (action) }
        }
    } } };
    Ok(card("Needs attention", html! { span.quiet { "Failures stay here for 3 days" } }, list))
}

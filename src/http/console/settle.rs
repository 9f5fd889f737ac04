//! Saying how the work on a TIMEOUT item ended.

use axum::response::Response;
use maud::html;

use super::form::{Fields, Form};
use super::layout::{POOLS, Page};
use super::visit::Visit;
use super::widgets::{button, card};
use super::{item, paths, values};
use crate::http::{Path, Problem, Result};
use crate::manifest::ItemState;
use crate::rules::ErrorType;
use crate::store::{Error, Exchange, Report};

const OUTCOMES: [(&str, &str, &str); 3] = [
    ("done", "Done", "The work was done. The item goes on through its automation’s outputs."),
    ("system", "Failed, and can be tried again", "A system error. If the datapool has automatic retries, one follows."),
    (
        "business",
        "Failed, because of the item itself",
        "A business error. It waits until someone corrects and restarts it.",
    ),
];

async fn page(visit: Visit, id: i64, sent: Fields, refusal: Option<Problem>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let item = db.item(id)?;
        let body = html! { div.narrow.column {
            (item::verdict(&item))
            form.card method="post" {
                (visit.proof_field())
                fieldset {
                    legend { "What did you find in the system that the bot works in?" }
                    @for (value, label, hint) in OUTCOMES { label.choice.whole {
                        input type="radio" name="outcome" value=(value) required checked[sent.get("outcome") == Some(value)];
                        span { (label) span.hint { (hint) } }
                    } }
                    label.field.whole { span.name { "Note" span.hint { "optional" } } input name="message" value=[sent.get("message")]; }
                }
                div.submit { button.button.primary { "Settle" } (button(&item::path(id), "Go back")) }
            }
            (card("Values", "", values::list(&values::read(&item.values))))
        } };
        let page = Page::form(POOLS, format!("Settle item {id}"), body, refusal);
        Ok(page.under(&*item.datapool, paths::pool(&item.datapool)).under(format!("Item {id}"), item::path(id)))
    });
    page.await
}

pub async fn ask(visit: Visit, Path(id): Path<i64>) -> Result<Response> {
    page(visit, id, Fields::default(), None).await
}

async fn settle(visit: &Visit, id: i64, sent: &Fields) -> Result<()> {
    let message = sent.filled("message").map(str::to_owned);
    let report = match sent.get("outcome") {
        Some("done") => Report { message, ..Report::done(id) },
        Some("system") => Report::error(id, ErrorType::System, message),
        Some("business") => Report::error(id, ErrorType::Business, message),
        _ => return Err(Problem::invalid("choose how the work ended")),
    };
    let settled = visit.write(move |tx, actor| {
        let state = tx.item(id)?.state;
        if state != ItemState::Timeout {
            return Err(Error::Conflict(format!("item {id} is {state} by now, so nothing was changed")));
        }
        let exchange = Exchange { actor: actor.clone(), reports: vec![report.clone()], claim: None };
        tx.exchange(&exchange)?.reports.swap_remove(0).into_result().map(drop)
    });
    settled.await
}

pub async fn report(Path(id): Path<i64>, Form(visit, sent): Form) -> Result<Response> {
    match settle(&visit, id, &sent).await {
        Ok(()) => Ok(visit.lead_to(&item::path(id), &format!("settled item {id}."))),
        Err(refusal) => page(visit, id, sent, Some(refusal)).await,
    }
}

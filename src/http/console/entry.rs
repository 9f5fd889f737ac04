//! The forms for an item's values: adding an entry, editing a pending one, and restarting one with corrections.

use axum::response::Response;
use maud::html;

use super::form::{self, Fields, Form};
use super::layout::{POOLS, Page};
use super::visit::Visit;
use super::widgets::{button, callout};
use super::{item, paths, value_form, values};
use crate::http::{Path, Problem, Result};
use crate::manifest::ItemState;
use crate::store::{Added, Addition, Change};

/// The box that someone ticks to run work again that was done, or may have been.
const AGAIN: &str = "again";

async fn add_page(visit: Visit, name: String, sent: Fields, refusal: Option<Problem>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let (pool, _) = db.pool_named(&name)?;
        let body = html! { form.card.narrow method="post" {
            (visit.proof_field())
            (value_form::controls("field", &pool.spec().schema, &sent, refusal.as_ref()))
            fieldset { legend { "Queueing" } (form::priority(&sent)) (form::not_before(&sent)) }
            div.submit {
                button.button.primary { "Add entry" }
                (button(&paths::pool(&name), "Go back"))
                (value_form::more_button("field"))
            }
        } };
        Ok(Page::form(POOLS, "Add entry", body, refusal).under(&name, paths::pool(&name)))
    });
    page.await
}

pub async fn ask_to_add(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    add_page(visit, name, Fields::default(), None).await
}

async fn try_to_add(visit: &Visit, pool: String, sent: &Fields) -> Result<i64> {
    let (values, priority) = (value_form::read(sent)?, sent.read("priority")?.unwrap_or(0));
    let not_before = sent.filled("not-before").map(|text| text.trim().to_owned());
    let added = visit.write(move |tx, actor| {
        let not_before = not_before.as_deref().map(|text| tx.time_from(text)).transpose()?;
        Ok(tx.add_items(&pool, &[Addition { values: values.clone(), priority, not_before }], actor)?.swap_remove(0))
    });
    match added.await? {
        Added { id, duplicate: false } => Ok(id),
        Added { id, duplicate: true } => {
            Err(Problem::invalid(format!("nothing was added: this is a duplicate of item {id}")))
        }
    }
}

pub async fn add(Path(name): Path<String>, Form(visit, sent): Form) -> Result<Response> {
    if value_form::asks_for_more(&sent) {
        return add_page(visit, name, sent, None).await;
    }
    match try_to_add(&visit, name.clone(), &sent).await {
        Ok(id) => Ok(visit.lead_to(&paths::pool(&name), &format!("added item {id}."))),
        Err(refusal) => add_page(visit, name, sent, Some(refusal)).await,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Revision {
    Edit,
    Restart,
}

impl Revision {
    /// With nothing `sent`, the form shows the item as it is.
    async fn page(self, visit: Visit, id: i64, sent: Option<Fields>, refusal: Option<Problem>) -> Result<Response> {
        let page = visit.show(move |db, visit| {
            let item = db.item(id)?;
            let (pool, _) = db.pool_named(&item.datapool)?;
            let schema = &pool.spec().schema;
            let sent = sent.unwrap_or_else(|| value_form::filled_with(schema, &values::read(&item.values)).with("priority", item.priority));
            let (title, verb) = if self == Self::Edit { ("Edit", "Save") } else { ("Restart", "Restart") };
            let body = html! {
                @if self == Self::Restart { div.narrow.column {
                    (item::verdict(&item))
                    @if item.state == ItemState::Done { (callout("warn", "This item is done. Restarting it does its work a second time.")) }
                } }
                form.card.narrow method="post" {
                    (visit.proof_field())
                    (value_form::controls("field", schema, &sent, refusal.as_ref()))
                    @if self == Self::Edit { fieldset { legend { "Queueing" } (form::priority(&sent)) } }
                    @else if item.outcome_unknown || item.state == ItemState::Done { fieldset { label.choice.whole {
                        input type="checkbox" name=(AGAIN) value="yes" required checked[sent.get(AGAIN).is_some()];
                        "I have checked, and this work should be done again"
                    } } }
                    div.submit {
                        button.button.primary { (verb) }
                        (button(&item::path(id), "Go back"))
                        (value_form::more_button("field"))
                    }
                }
            };
            let summary = (self == Self::Restart).then(|| "A new item is queued with these values. This one stays on record.".into());
            let page = Page { summary, ..Page::form(POOLS, format!("{title} item {id}"), body, refusal) };
            Ok(page.under(pool.name(), paths::pool(pool.name())).under(format!("Item {id}"), item::path(id)))
        });
        page.await
    }

    async fn attempt(self, visit: &Visit, id: i64, sent: &Fields) -> Result<Response> {
        let (changes, priority) = (value_form::read(sent)?, sent.read("priority")?);
        if self == Self::Edit {
            visit.write(move |tx, actor| tx.edit_item(id, &changes, priority, actor)).await?;
            return Ok(visit.lead_to(&item::path(id), &format!("saved item {id}.")));
        }
        let change = Change::Restart { set: changes, unknown: sent.get(AGAIN).is_some() };
        let child = visit.write(move |tx, actor| tx.change_items(&[id], &change, actor)).await?[0];
        Ok(visit.lead_to(&item::path(child), &format!("restarted item {id} as item {child}.")))
    }

    async fn answer(self, id: i64, Form(visit, sent): Form) -> Result<Response> {
        if value_form::asks_for_more(&sent) {
            return self.page(visit, id, Some(sent), None).await;
        }
        match self.attempt(&visit, id, &sent).await {
            Err(refusal) => self.page(visit, id, Some(sent), Some(refusal)).await,
            done => done,
        }
    }
}

pub async fn ask_to_edit(visit: Visit, Path(id): Path<i64>) -> Result<Response> {
    Revision::Edit.page(visit, id, None, None).await
}

pub async fn edit(Path(id): Path<i64>, form: Form) -> Result<Response> {
    Revision::Edit.answer(id, form).await
}

pub async fn ask_to_restart(visit: Visit, Path(id): Path<i64>) -> Result<Response> {
    Revision::Restart.page(visit, id, None, None).await
}

pub async fn restart(Path(id): Path<i64>, form: Form) -> Result<Response> {
    Revision::Restart.answer(id, form).await
}

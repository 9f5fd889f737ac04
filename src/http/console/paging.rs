//! Pages of a list, latest first. They are told apart by ids, so that none shifts when rows are added.

use maud::{Markup, html};

use super::text::number;
use super::visit::Visit;
use super::widgets::empty;
use crate::store::{Found, Result};

pub const ROWS: usize = 50;
const SEARCHED_FROM: usize = 10;
/// The parameters that name a page.
pub const CURSORS: &[&str] = &["older", "newer"];

/// Which rows a list is asked for: up to `limit` past the id `after`.
#[derive(Clone, Copy)]
pub struct Window {
    pub newest_first: bool,
    pub after: Option<i64>,
    pub limit: usize,
}

pub struct Paged<T> {
    pub rows: Vec<T>,
    /// Links to the pages on either side.
    pub pager: Markup,
    /// There may be rows on other pages.
    pub has_others: bool,
}

impl Visit {
    pub fn paged<T>(&self, id: impl Fn(&T) -> i64, find: impl FnOnce(Window) -> Result<Found<T>>) -> Result<Paged<T>> {
        let (older, newer) = (self.query.read::<i64>("older")?, self.query.read::<i64>("newer")?);
        let window = Window { newest_first: newer.is_none(), after: newer.or(older), limit: ROWS + 1 };
        let Found { mut rows, cut_at } = find(window)?;
        let onward = if rows.len() > ROWS { Some(id(&rows[ROWS - 1])) } else { cut_at };
        rows.truncate(ROWS);
        let start = window.after.filter(|after| *after > 0);
        let (to_newer, to_older) = if window.newest_first {
            (start.map(|after| after - 1), onward)
        } else {
            rows.reverse();
            (onward, start.map(|after| after.saturating_add(1)))
        };
        let (path, filters) = (self.uri.path(), self.query.without(CURSORS));
        let past = |cursor: &str, id: i64| filters.clone().with(cursor, id).on(path);
        let steps = [
            ("Newest", to_newer.map(|_| filters.on(path))),
            ("Newer", to_newer.map(|id| past("newer", id))),
            ("Older", to_older.map(|id| past("older", id))),
            ("Oldest", to_older.map(|_| past("newer", 0))),
        ];
        let has_others = to_newer.or(to_older).is_some();
        let note = if cut_at.is_some() { "Few match in this stretch. There may be more further on." } else { "" };
        Ok(Paged { rows, pager: pager(note, &steps), has_others })
    }

    /// A list of things with names, which can be searched and paged once it is long. `none` stands in for an empty one.
    pub fn directory<T>(
        &self,
        mut all: Vec<T>,
        name: fn(&T) -> &String,
        list: impl Fn(&[T]) -> Result<Markup>,
        none: &Markup,
    ) -> Result<Markup> {
        let (total, wanted) = (all.len(), self.query.get("name").unwrap_or_default());
        all.retain(|each| name(each).to_lowercase().contains(&wanted.trim().to_lowercase()));
        let from = self.query.read::<usize>("from")?.unwrap_or(0).min(all.len());
        let to = all.len().min(from + ROWS);
        let starting = |from: usize| self.query.without(&["from"]).with("from", from).on(self.uri.path());
        let steps = [
            ("Previous", (from > 0).then(|| starting(from.saturating_sub(ROWS)))),
            ("Next", (to < all.len()).then(|| starting(to))),
        ];
        Ok(html! { div.card {
            @if total > SEARCHED_FROM { form.toolbar role="search" {
                input type="search" name="name" value=(wanted) placeholder="Name" aria-label="Part of a name";
                button.button { "Find" }
            } }
            @if total == 0 { (none) }
            @else if from == to { (empty("Nothing by that name", "try a shorter part of it.")) }
            @else { (list(&all[from..to])?) }
            (pager(&format!("{} to {to} of {}", from + 1, number(all.len() as i64)), &steps))
        } })
    }
}

/// Nothing, if no step leads anywhere.
pub fn pager(note: &str, steps: &[(&str, Option<String>)]) -> Markup {
    html! { @if steps.iter().any(|(_, path)| path.is_some()) { nav.pager aria-label="Pages" {
        span.quiet.grow { (note) }
        @for (label, path) in steps { @match path {
            Some(path) => a.button href=(path) { (label) },
            None => span.button aria-disabled="true" { (label) },
        } }
    } } }
}

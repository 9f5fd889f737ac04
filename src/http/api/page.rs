//! Paging by id, which costs the same on any page and neither skips nor repeats a row while others come and go.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::store::{Error, Result};

const USUAL_SIZE: usize = 100;
const LARGEST_SIZE: usize = 1000;

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// The `next` of the page before.
    after: Option<i64>,
    /// The most rows on a page. 100 if absent.
    #[schemars(range(min = 1, max = LARGEST_SIZE))]
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Page<T> {
    items: Vec<T>,
    /// The `after` of the next page, or null on the last.
    next: Option<i64>,
}

impl Paging {
    /// `rows` gives up to so many rows past an id.
    pub fn page<T>(
        &self,
        id: impl Fn(&T) -> i64,
        rows: impl FnOnce(Option<i64>, usize) -> Result<Vec<T>>,
    ) -> Result<Page<T>> {
        let size = self.limit.unwrap_or(USUAL_SIZE);
        if !(1..=LARGEST_SIZE).contains(&size) {
            return Err(Error::Invalid(format!("`limit` runs from 1 to {LARGEST_SIZE}; use `after` to get more")));
        }
        let mut items = rows(self.after, size + 1)?;
        let next = (items.len() > size).then(|| id(&items[size - 1]));
        items.truncate(size);
        Ok(Page { items, next })
    }
}

//! What a bot's stand-in reports for an item. It is a process of its own, which speaks the real bot's mode.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::manifest::test::{BotOutcome, Reply};
use crate::manifest::{Datapool, Mode, Trigger};
use crate::route;
use crate::rules::ErrorType;
use crate::store::{Item, Report};
use crate::xpath::{Expression, Shape};

#[derive(Serialize, Deserialize)]
pub struct Cue {
    pub mode: Mode,
    pub(super) pools: Vec<Datapool>,
    pub(super) replies: Vec<Reply>,
    /// Where it says that a reply does not fit, which ends the Test.
    pub(super) complaint: PathBuf,
}

impl Cue {
    /// Whether a task for this pool is meant for one item.
    pub fn takes_one(&self, pool: &str) -> bool {
        self.pools.iter().any(|known| known.name == pool && known.trigger == Trigger::Always)
    }

    /// The reply that holds for a task that has no items.
    pub fn reply_to_nothing(&self) -> Reply {
        self.replies.iter().find(|reply| reply.when.is_none() && reply.attempt.is_none()).cloned().unwrap_or_default()
    }

    /// `None` if the bot is to die without a report.
    pub fn answer(&self, item: &Item) -> Result<Option<Report>> {
        self.report(item).inspect_err(|why| drop(std::fs::write(&self.complaint, why.to_string())))
    }

    fn report(&self, item: &Item) -> Result<Option<Report>> {
        let (values, pool) = (item.values_map(), self.pools.iter().find(|pool| *pool.name == *item.datapool));
        let record = route::typed(&values, pool.map_or(&[], |pool| &pool.schema));
        let header = route::header(item.source.as_ref().map(|source| &*source.header));
        let header = header.each_ref().map(|cell| cell.get());
        // A misspelled field must not pass for an empty one.
        let shape = Shape::flat(record.members.iter().map(|it| (it.name.to_owned(), it.declared)).collect(), false);
        let bound = |text: &str| {
            let bound = Expression::parse(text).and_then(|expression| expression.bind(&shape));
            bound.map_err(|error| anyhow!("`{text}` does not fit item {}: {}; {}", item.id, error.message, error.help))
        };
        for reply in
            self.replies.iter().filter(|reply| reply.attempt.is_none_or(|only| i64::from(only) == item.attempt))
        {
            if let Some(when) = &reply.when
                && !bound(when)?.test(&record, &header)?
            {
                continue;
            }
            let mut output = reply.output.clone();
            for (name, text) in &reply.map {
                let mut json = Vec::new();
                bound(text)?.value(&record, &header)?.get().write_json(&mut json);
                output.get_or_insert_with(Map::new).insert(name.clone(), serde_json::from_slice::<Value>(&json)?);
            }
            let report = match reply.outcome {
                BotOutcome::Done => Report::done(item.id),
                BotOutcome::BusinessError => Report::error(item.id, ErrorType::Business, None),
                BotOutcome::SystemError => Report::error(item.id, ErrorType::System, None),
                BotOutcome::NoReport => return Ok(None),
            };
            return Ok(Some(Report { message: reply.message.clone(), output, ..report }));
        }
        Ok(Some(Report::done(item.id)))
    }
}

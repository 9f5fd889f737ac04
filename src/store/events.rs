//! Events are items in the pool that the settings name, added in the transaction of their cause.

use serde::Serialize;
use serde_json::Value;

use super::{Batch, Entry, Pool, Result, Tx};
use crate::manifest::EventType;
use crate::route;

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: EventType,
    pub message: String,
    pub load: Option<i64>,
    pub datapool: Option<String>,
    pub task: Option<i64>,
    pub item: Option<i64>,
    /// Further values, such as a load's receipt.
    #[serde(flatten)]
    pub details: serde_json::Map<String, Value>,
}

impl Event {
    pub fn new(kind: EventType, message: String) -> Self {
        Self { kind, message, load: None, datapool: None, task: None, item: None, details: serde_json::Map::new() }
    }

    pub(super) fn in_pool(self, pool: &Pool) -> Self {
        Self { datapool: Some(pool.name().to_owned()), ..self }
    }
}

impl Tx<'_> {
    pub fn raise(&mut self, event: Event) {
        self.events.push(event);
    }

    pub(super) fn deliver_events(&mut self) -> Result<()> {
        let events = std::mem::take(&mut self.events);
        if events.is_empty() {
            return Ok(());
        }
        let workflow = self.workflow()?;
        let Some(settings) = &workflow.settings().events else { return Ok(()) };
        let pool = self.open_pool(&settings.datapool)?;
        // What happens in the events' own pool raises none, or a broken alert bot would feed itself.
        let wanted = |event: &&Event| settings.wants(event.kind) && event.datapool.as_deref() != Some(pool.name());
        let mut batch =
            Batch { pools: vec![pool.definition.clone()], user: Some("nightdesk".into()), ..Batch::default() };
        for (job, event) in events.iter().filter(wanted).enumerate() {
            let values = serde_json::from_value(serde_json::to_value(event)?)?;
            match route::admit(&pool.definition, &values) {
                Ok(item) => batch.entries.push(Entry { job, pool: 0, line: None, item }),
                Err(misfit) => tracing::warn!("an event does not fit `{}` ({misfit}): {}", pool.name(), event.message),
            }
        }
        self.add_batch(&batch).map(drop)
    }
}

//! Everything durable, and every transaction on it, written once for SQLite and PostgreSQL.
//!
//! Reads are methods of [`Db`] and changes are methods of [`Tx`]. A caller hands a closure to [`Store::read`] or
//! [`Store::write`], and hears back from a write only once it is on disk.

mod actions;
mod actor;
mod add;
mod artifacts;
mod bulk;
mod catalog;
mod changes;
mod chunks;
mod cipher;
mod claim;
mod cohort;
mod commit;
mod copy;
mod credentials;
mod datasources;
mod db;
mod dispatch;
mod edit;
mod enqueue;
mod error;
mod events;
mod exchange;
mod feeds;
mod filter;
mod item;
mod journals;
mod keys;
mod lane;
mod lease;
mod loads;
mod logs;
mod migrate;
mod moved;
mod new_file;
mod outage;
mod outbox;
mod outputs;
mod plan;
mod pools;
mod posts;
mod refit;
mod report;
mod retention;
mod revisions;
mod runners;
mod schedules;
mod sequence;
mod sessions;
mod sql;
mod status;
mod steering;
mod survey;
mod sweep;
mod tasks;
mod tokens;
mod triggers;
mod tx;
mod unmanaged;
mod workers;
mod writer;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

pub use actions::Action;
pub use actor::{Actor, Holder, Role};
pub use add::{Added, Addition, Batch, Entry, Placement};
pub use artifacts::{Artifact, ArtifactKind, LARGEST_ARTIFACT, NewArtifact};
pub use bulk::{Reach, Tally};
pub use changes::Changes;
pub use chunks::{ChunkWriter, OWN_OUTPUT};
pub use cipher::KEY_VARIABLES;
pub use datasources::DatasourceStatus;
pub use db::Db;
pub use dispatch::Assignment;
pub use edit::Change;
pub use error::{Error, Result};
pub use events::Event;
pub use exchange::{Claim, Exchange, Exchanged};
pub use filter::{ERRORS_GROUPED, Found, ItemFilter};
pub use item::{Item, ItemDetail, Source};
pub use journals::{Journal, JournalColumn};
pub use lease::RunnerLock;
pub use loads::{
    Admission, Conclusion, Driver, ErrorGroup, Job, Load, LoadDetail, LoadFilter, LoadKind, LoadState, LoadTotals,
    NewLoad, ParserStatus, Reject, RowState, RunTotals, Sighting, Slice, SourceRow, Staged, Step, Ticket, WaitingFile,
};
pub use logs::LogEntry;
pub use outage::Outage;
pub use outbox::{Letter, Outbox};
pub use plan::{Gravity, Impact, Plan};
pub use pools::{Pool, Standing};
pub use posts::{NewPost, Post, PostFilter, PostKind};
pub use report::{Outcome, Report, Reported};
pub use revisions::{Application, Applied, Revision};
pub use runners::{Runner, RunnerSpec};
pub use schedules::{ScheduleStatus, Timed, Timer};
pub use sessions::{LINK_LIFE, SESSION_LIFE};
pub use sql::Location;
pub use status::{AutomationStatus, PoolStatus, Status, lack_of_runners};
pub use steering::{FinishStatus, TaskFinish};
pub use tasks::{NewTask, Task, TaskDetail, TaskFilter};
pub use tokens::Token;
pub use tx::Tx;
pub use workers::Ending;
pub use writer::Pending;

use crate::clock::Clock;
use catalog::Catalog;
use sql::{Access, Connection};
use writer::Writer;

/// Idle read connections that are kept for the next reader.
const SPARE_READERS: usize = 4;

/// A handle on the store. Clones share one writer.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    writer: Arc<Writer>,
}

struct Shared {
    location: Location,
    clock: Clock,
    catalog: Catalog,
    changes: Changes,
    readers: Mutex<Vec<Box<dyn Connection>>>,
}

impl Store {
    /// Opens the store, which is created on first use. `root` is this runner's own checkout of the manifests: a store
    /// on PostgreSQL may have been applied from another machine.
    pub fn open(location: Location, clock: Clock, root: Option<PathBuf>) -> Result<Self> {
        let connection = location.connect()?;
        migrate::migrate(&*connection, &location)?;
        let root = root.filter(|_| matches!(location, Location::Postgres(_)));
        let readers = Mutex::new(vec![connection]);
        let shared =
            Arc::new(Shared { location, clock, catalog: Catalog::new(root), changes: Changes::new(), readers });
        Ok(Self { writer: Arc::new(Writer::start(shared.clone())), shared })
    }

    pub fn location(&self) -> &Location {
        &self.shared.location
    }

    pub fn clock(&self) -> &Clock {
        &self.shared.clock
    }

    pub fn changes(&self) -> &Changes {
        &self.shared.changes
    }

    /// Runs `query` on one consistent view. It blocks, so async code calls [`Self::read_async`].
    pub fn read<T>(&self, query: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let shared = &*self.shared;
        let spare = shared.readers.lock().pop();
        let (connection, time) = shared.begin(spare, Access::Read)?;
        let answer = Db::open(&*connection, shared, time).and_then(|db| query(&db));
        if connection.rollback().is_ok() && shared.readers.lock().len() < SPARE_READERS {
            shared.readers.lock().push(connection);
        }
        answer
    }

    pub async fn read_async<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.clone();
        let answer = tokio::task::spawn_blocking(move || store.read(query)).await;
        answer.unwrap_or_else(|panic| Err(Error::Broken(panic.to_string())))
    }

    /// Queues `change` for the next commit, which it shares with whatever else is waiting. An error undoes all that
    /// it did. It runs again if another change in its commit fails, so it must do nothing outside the store.
    pub fn write<T: Send + 'static>(&self, change: impl Fn(&mut Tx) -> Result<T> + Send + 'static) -> Pending<T> {
        self.writer.change(change)
    }

    /// Reports and claims. Exchanges that wait together are done as one, with a statement for each set of items.
    pub async fn exchange(&self, exchange: Exchange) -> Result<Exchanged> {
        self.writer.exchange(exchange).await
    }
}

impl Shared {
    /// Begins a transaction on `connection`, or on a new one if that has died since it was last used.
    fn begin(&self, connection: Option<Box<dyn Connection>>, access: Access) -> Result<(Box<dyn Connection>, i64)> {
        if let Some(connection) = connection {
            match connection.begin(access) {
                Ok(time) => return Ok((connection, time)),
                Err(error) if !connection.is_broken() => return Err(error),
                Err(_) => {}
            }
        }
        let connection = self.location.connect()?;
        let time = connection.begin(access)?;
        Ok((connection, time))
    }
}

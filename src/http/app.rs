//! What every handler shares, and its ways into the store.

use std::ops::Deref;
use std::sync::Arc;

use tokio::sync::{Semaphore, watch};

use super::access::Acquaintances;
use super::{Problem, Result};
use crate::runner::Shutdown;
use crate::store::{self, Actor, Db, Store, Tx};

/// Each of these may hold a connection to the database, which has only so many.
const READS_AT_ONCE: usize = 16;
const LONG_JOBS_AT_ONCE: usize = 16;

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub store: Store,
    shutdown: Shutdown,
    reads: Arc<Semaphore>,
    long_jobs: Arc<Semaphore>,
    /// Set once the runner has ended, and the server with it.
    pub(super) stopped: watch::Sender<bool>,
    pub(super) acquaintances: Acquaintances,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    pub fn new(store: Store, shutdown: Shutdown) -> Self {
        let (stopped, acquaintances) = (watch::Sender::new(false), Acquaintances::default());
        let [reads, long_jobs] = [READS_AT_ONCE, LONG_JOBS_AT_ONCE].map(|seats| Arc::new(Semaphore::new(seats)));
        Self(Arc::new(Shared { store, shutdown, reads, long_jobs, stopped, acquaintances }))
    }

    /// Whether whatever waits is to answer now. The store's changes are signalled when this becomes true.
    pub fn is_closing(&self) -> bool {
        self.shutdown.is_requested() || *self.stopped.borrow()
    }

    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Db) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.in_turn(&self.reads, |store| Ok(store.read(query)?)).await
    }

    /// Writes, unless the actor's token or task has ended since the request began.
    pub async fn write<T: Send + 'static>(
        &self,
        actor: Actor,
        change: impl Fn(&mut Tx, &Actor) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        Ok(self.store.write(move |tx| tx.vouch_for(&actor).and_then(|()| change(tx, &actor))).await?)
    }

    /// Does work that blocks, or takes many transactions, on a thread that may wait.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.in_turn(&self.long_jobs, work).await
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        seats: &Arc<Semaphore>,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (app, seat) = (self.clone(), seats.clone().acquire_owned().await);
        let seated = move || {
            let _seat = seat;
            work(&app.store)
        };
        tokio::task::spawn_blocking(seated).await.map_err(Problem::internal)?
    }

    /// While the runner drains, its bots get no further item, so that they end before they must be ended. A task that
    /// has had none still gets its first, which may have no other task.
    pub async fn withholds_items_from(&self, actor: &Actor) -> Result<bool> {
        let Some(holder) = actor.holder.filter(|_| self.is_closing()) else { return Ok(false) };
        self.read(move |db| Ok(db.task(holder.task)?.items > 0)).await
    }
}

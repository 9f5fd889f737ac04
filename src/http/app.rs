//! What every handler shares, and its ways into the store.

use std::ops::Deref;
use std::sync::Arc;

use tokio::sync::watch;

use super::access::Acquaintances;
use super::{Problem, Result};
use crate::runner::Shutdown;
use crate::store::{self, Actor, Db, Store, Tx};

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub store: Store,
    shutdown: Shutdown,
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
        Self(Arc::new(Shared { store, shutdown, stopped, acquaintances }))
    }

    /// Whether whatever waits is to answer now. The store's changes are signalled when this becomes true.
    pub fn is_closing(&self) -> bool {
        self.shutdown.is_requested() || *self.stopped.borrow()
    }

    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Db) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        Ok(self.store.read_async(query).await?)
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
        let app = self.clone();
        tokio::task::spawn_blocking(move || work(&app.store)).await.map_err(Problem::internal)?
    }
}

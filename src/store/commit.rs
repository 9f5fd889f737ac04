//! Takes a group of changes into one commit, so that they share one sync.
//!
//! A change that fails gets its own error; the commit is undone and run again without it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::sql::{Access, Connection};
use super::{Db, Error, Exchange, Exchanged, Result, Shared, Tx};
use crate::clock::Millis;

const FEW_ITEMS: usize = 256;
const QUICK: Duration = Duration::from_millis(1);

pub(super) type Reply<T> = oneshot::Sender<Result<T>>;

pub(super) fn unanswered() -> Error {
    Error::Broken("its writer has stopped".into())
}

pub(super) trait Operation: Send {
    fn run(&mut self, tx: &mut Tx) -> Result<()>;
    /// Answers the caller, once it is known whether the last run was committed.
    fn answer(self: Box<Self>, commit: Result<()>);
}

struct Closure<T, F> {
    change: F,
    value: Option<T>,
    reply: Reply<T>,
}

impl<T: Send, F: Fn(&mut Tx) -> Result<T> + Send> Operation for Closure<T, F> {
    fn run(&mut self, tx: &mut Tx) -> Result<()> {
        self.value = Some((self.change)(tx)?);
        Ok(())
    }

    fn answer(self: Box<Self>, commit: Result<()>) {
        let Self { value, reply, .. } = *self;
        let _ = reply.send(commit.and(value.ok_or_else(unanswered)));
    }
}

#[derive(Default)]
struct Exchanges {
    requests: Vec<Exchange>,
    answers: Vec<Result<Exchanged>>,
    replies: Vec<Reply<Exchanged>>,
}

impl Operation for Exchanges {
    fn run(&mut self, tx: &mut Tx) -> Result<()> {
        self.answers = tx.exchange_all(&self.requests)?;
        Ok(())
    }

    fn answer(self: Box<Self>, commit: Result<()>) {
        let mut answers = self.answers.into_iter();
        for reply in self.replies {
            let _ = reply.send(commit.clone().and_then(|()| answers.next().unwrap_or_else(|| Err(unanswered()))));
        }
    }
}

pub(super) enum Request {
    Change(Box<dyn Operation>),
    Exchange(Exchange, Reply<Exchanged>),
}

impl Request {
    pub fn change<T: Send + 'static>(change: impl Fn(&mut Tx) -> Result<T> + Send + 'static, reply: Reply<T>) -> Self {
        Self::Change(Box::new(Closure { change, value: None, reply }))
    }

    /// Whether they are known to be little work, which only exchanges can be.
    pub fn are_light(requests: &[Self]) -> bool {
        let items = |request: &Self| match request {
            Self::Exchange(Exchange { reports, claim, .. }, _) => {
                Some(reports.len() + claim.as_ref().map_or(0, |claim| claim.max))
            }
            Self::Change(_) => None,
        };
        requests.iter().map(items).sum::<Option<usize>>().is_some_and(|items| items <= FEW_ITEMS)
    }
}

fn gather(requests: Vec<Request>) -> Vec<Box<dyn Operation>> {
    let (mut group, mut exchanges) = (Vec::new(), Exchanges::default());
    for request in requests {
        match request {
            Request::Change(operation) => group.push(operation),
            Request::Exchange(exchange, reply) => {
                exchanges.requests.push(exchange);
                exchanges.replies.push(reply);
            }
        }
    }
    if !exchanges.requests.is_empty() {
        group.push(Box::new(exchanges));
    }
    group
}

/// The connection that writes. Whoever holds it commits.
#[derive(Default)]
pub(super) struct Pen {
    connection: Option<Box<dyn Connection>>,
    /// The time of a transaction that has begun already.
    begun: Option<Millis>,
    last_took: Duration,
}

/// Why a commit failed, with the position of the operation at fault, if one is.
type Failure = (Option<usize>, Error);

impl Pen {
    /// Begins the next commit, if that takes no waiting and the last one was quick.
    pub fn begin_if_quick(&mut self) -> bool {
        let connection = self.connection.as_mut().filter(|_| self.last_took < QUICK);
        self.begun = connection.and_then(|connection| connection.begin_at_once());
        self.begun.is_some()
    }

    /// Commits and answers all of them.
    pub fn serve(&mut self, shared: &Shared, requests: Vec<Request>) {
        let (mut group, start) = (gather(requests), Instant::now());
        while !group.is_empty() {
            match self.commit(shared, &mut group) {
                Err((Some(culprit), error)) => group.remove(culprit).answer(Err(error)),
                outcome => {
                    let outcome = outcome.map_err(|(_, error)| error);
                    group.drain(..).for_each(|operation| operation.answer(outcome.clone()));
                }
            }
        }
        self.last_took = start.elapsed();
    }

    fn commit(&mut self, shared: &Shared, group: &mut [Box<dyn Operation>]) -> Result<(), Failure> {
        let (connection, time) = match (self.connection.take(), self.begun.take()) {
            (Some(connection), Some(time)) => (connection, time),
            (kept, _) => shared.begin(kept, Access::Write).map_err(|error| (None, error))?,
        };
        let mut running = None;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut tx = Tx::open(Db::open(&*connection, shared, time)?)?;
            for (position, operation) in group.iter_mut().enumerate() {
                running = Some(position);
                operation.run(&mut tx)?;
            }
            running = None;
            let wakes = tx.conclude()?;
            connection.commit()?;
            if wakes {
                shared.changes.signal();
            }
            Ok(())
        }));
        let outcome = outcome.unwrap_or_else(|_| Err(Error::Broken("an operation panicked".into())));
        if outcome.is_ok() || connection.rollback().is_ok() {
            self.connection = Some(connection);
        }
        outcome.map_err(|error| (running, error))
    }
}

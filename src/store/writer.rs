//! The one thread that writes. It takes every waiting change into one commit, so that they share one sync.
//!
//! A change that fails gets its own error; the commit is undone and run again without it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll};

use tokio::sync::oneshot;

use super::sql::{Access, Connection};
use super::{Db, Error, Exchange, Exchanged, Result, Shared, Tx};

type Reply<T> = oneshot::Sender<Result<T>>;

/// The answer to a write: `.await` it, or [`wait`](Self::wait) on a plain thread. Dropping it does not undo the write.
#[must_use]
pub struct Pending<T>(oneshot::Receiver<Result<T>>);

impl<T> Pending<T> {
    pub fn wait(self) -> Result<T> {
        self.0.blocking_recv().unwrap_or_else(|_| Err(writer_gone()))
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<T>> {
        Pin::new(&mut self.0).poll(context).map(|answer| answer.unwrap_or_else(|_| Err(writer_gone())))
    }
}

fn writer_gone() -> Error {
    Error::Broken("its writer has stopped".into())
}

trait Operation: Send {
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
        let _ = reply.send(commit.and(value.ok_or_else(writer_gone)));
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
            let _ = reply.send(commit.clone().and_then(|()| answers.next().unwrap_or_else(|| Err(writer_gone()))));
        }
    }
}

enum Request {
    Change(Box<dyn Operation>),
    Exchange(Exchange, Reply<Exchanged>),
}

pub(super) struct Writer(mpsc::Sender<Request>);

impl Writer {
    pub fn start(shared: Arc<Shared>) -> Self {
        let (requests, inbox) = mpsc::channel();
        std::thread::spawn(move || serve(&shared, &inbox));
        Self(requests)
    }

    pub fn change<T: Send + 'static>(&self, change: impl Fn(&mut Tx) -> Result<T> + Send + 'static) -> Pending<T> {
        self.send(|reply| Request::Change(Box::new(Closure { change, value: None, reply })))
    }

    pub fn exchange(&self, exchange: Exchange) -> Pending<Exchanged> {
        self.send(|reply| Request::Exchange(exchange, reply))
    }

    fn send<T>(&self, request: impl FnOnce(Reply<T>) -> Request) -> Pending<T> {
        let (reply, answer) = oneshot::channel();
        // If the writer is gone, the dropped reply says so.
        let _ = self.0.send(request(reply));
        Pending(answer)
    }
}

fn serve(shared: &Shared, inbox: &mpsc::Receiver<Request>) {
    let mut connection = None;
    while let Ok(first) = inbox.recv() {
        let mut group = gather(std::iter::once(first).chain(inbox.try_iter()));
        while !group.is_empty() {
            match commit(shared, &mut connection, &mut group) {
                Err((Some(culprit), error)) => group.remove(culprit).answer(Err(error)),
                outcome => {
                    let outcome = outcome.map_err(|(_, error)| error);
                    group.drain(..).for_each(|operation| operation.answer(outcome.clone()));
                }
            }
        }
    }
}

fn gather(requests: impl Iterator<Item = Request>) -> Vec<Box<dyn Operation>> {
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

/// Runs `group` in one transaction. An error comes with the position of the operation at fault, if one is.
fn commit(
    shared: &Shared,
    kept: &mut Option<Box<dyn Connection>>,
    group: &mut [Box<dyn Operation>],
) -> Result<(), (Option<usize>, Error)> {
    let (connection, time) = shared.begin(kept.take(), Access::Write).map_err(|error| (None, error))?;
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
        *kept = Some(connection);
    }
    outcome.map_err(|error| (running, error))
}

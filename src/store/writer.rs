//! Decides which thread commits. One commit runs at a time, and takes every change that is waiting.
//!
//! Waking another thread, and being woken by it, can take as long as a sync. So a caller that would only wait commits
//! by itself if nobody else is at it. The rest is left to the writer's own thread.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::oneshot;

use super::commit::{Pen, Reply, Request, unanswered};
use super::{Exchange, Exchanged, Result, Shared, Tx};

pub(super) struct Writer(Arc<Counter>);

/// Where changes are handed in.
struct Counter {
    shared: Arc<Shared>,
    queue: Mutex<Queue>,
    bell: Condvar,
}

struct Queue {
    waiting: Vec<Request>,
    /// Absent while a commit runs.
    pen: Option<Pen>,
    is_closed: bool,
}

impl Writer {
    pub fn start(shared: Arc<Shared>) -> Self {
        let queue = Mutex::new(Queue { waiting: Vec::new(), pen: Some(Pen::default()), is_closed: false });
        let counter = Arc::new(Counter { shared, queue, bell: Condvar::new() });
        let served = counter.clone();
        std::thread::spawn(move || served.serve());
        Self(counter)
    }

    pub fn change<T: Send + 'static>(&self, change: impl Fn(&mut Tx) -> Result<T> + Send + 'static) -> Pending<T> {
        self.hand_in(|reply| Request::change(change, reply))
    }

    pub async fn exchange(&self, exchange: Exchange) -> Result<Exchanged> {
        let pending = self.hand_in(|reply| Request::Exchange(exchange, reply));
        // Other clients' requests may have arrived too, and can then share the commit.
        tokio::task::yield_now().await;
        // Async code may block only briefly.
        self.0.lend_a_hand(|waiting, pen| Request::are_light(waiting) && pen.begin_if_quick());
        pending.await
    }

    fn hand_in<T>(&self, request: impl FnOnce(Reply<T>) -> Request) -> Pending<T> {
        let (reply, answer) = oneshot::channel();
        self.0.queue.lock().waiting.push(request(reply));
        Pending { answer: Some(answer), counter: self.0.clone() }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.queue.lock().is_closed = true;
        self.0.bell.notify_one();
    }
}

impl Counter {
    fn serve(&self) {
        let mut queue = self.queue.lock();
        loop {
            if self.commit(&mut queue, |_, _| true) {
                continue;
            }
            // A PostgreSQL connection must be closed on a plain thread, such as this one.
            if queue.is_closed && queue.pen.as_mut().map(std::mem::take).is_some() {
                return;
            }
            self.bell.wait(&mut queue);
        }
    }

    /// Commits on this thread, if there is something to commit, nobody is at it, and `may` agrees.
    fn commit(&self, queue: &mut MutexGuard<Queue>, may: impl FnOnce(&[Request], &mut Pen) -> bool) -> bool {
        let Queue { waiting, pen, .. } = &mut **queue;
        let Some(mut pen) = pen.take_if(|pen| !waiting.is_empty() && may(waiting, pen)) else { return false };
        let requests = std::mem::take(waiting);
        MutexGuard::unlocked(queue, || pen.serve(&self.shared, requests));
        queue.pen = Some(pen);
        true
    }

    /// Makes one commit, if it can, and leaves what else is waiting to the writer's thread.
    fn lend_a_hand(&self, may: impl FnOnce(&[Request], &mut Pen) -> bool) {
        let mut queue = self.queue.lock();
        self.commit(&mut queue, may);
        if queue.pen.is_some() && (!queue.waiting.is_empty() || queue.is_closed) {
            self.bell.notify_one();
        }
    }

    fn ring(&self) {
        self.lend_a_hand(|_, _| false);
    }
}

/// The answer to a write: `.await` it, or [`wait`](Self::wait) on a plain thread. Dropping it does not undo the write.
#[must_use]
pub struct Pending<T> {
    answer: Option<oneshot::Receiver<Result<T>>>,
    counter: Arc<Counter>,
}

impl<T> Pending<T> {
    pub fn wait(mut self) -> Result<T> {
        if self.answer.as_ref().is_some_and(oneshot::Receiver::is_empty) {
            self.counter.lend_a_hand(|_, _| true);
        }
        self.answer.take().and_then(|answer| answer.blocking_recv().ok()).unwrap_or_else(|| Err(unanswered()))
    }

    /// Has the write made while the caller goes on.
    pub fn in_background(self) -> Self {
        self.counter.ring();
        self
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<T>> {
        let Some(answer) = &mut self.answer else { return Poll::Ready(Err(unanswered())) };
        let Poll::Ready(answer) = Pin::new(answer).poll(context) else {
            self.counter.ring();
            return Poll::Pending;
        };
        self.answer = None;
        Poll::Ready(answer.unwrap_or_else(|_| Err(unanswered())))
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        if self.answer.is_some() {
            self.counter.ring();
        }
    }
}

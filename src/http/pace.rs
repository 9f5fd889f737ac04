//! Cuts off a client that sends a body, or takes an answer, too slowly.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::BoxError;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep};

/// Each byte buys this much further waiting, so about a kilobyte a second keeps a transfer alive.
const WAIT_PER_BYTE: Duration = Duration::from_millis(1);

/// Carries a request's body in, or a connection's answers out.
pub struct Paced<T> {
    inner: T,
    patience: Duration,
    /// How much longer the client may keep the server waiting.
    credit: Duration,
    waiting: Option<Pin<Box<Sleep>>>,
}

impl<T> Paced<T> {
    pub fn new(inner: T, patience: Duration) -> Self {
        Self { inner, patience, credit: patience, waiting: None }
    }

    fn moved(&mut self, bytes: usize) {
        if let Some(wait) = self.waiting.take() {
            self.credit = wait.deadline().saturating_duration_since(Instant::now());
        }
        self.credit = (self.credit + WAIT_PER_BYTE * bytes as u32).min(self.patience);
    }

    fn stalled(&mut self, context: &mut Context) -> Poll<io::Error> {
        let wait = self.waiting.get_or_insert_with(|| Box::pin(sleep(self.credit)));
        wait.as_mut().poll(context).map(|()| io::Error::new(io::ErrorKind::TimedOut, "the client is too slow"))
    }

    fn watch<V>(
        &mut self,
        step: Poll<io::Result<V>>,
        size: fn(&V) -> usize,
        context: &mut Context,
    ) -> Poll<io::Result<V>> {
        match &step {
            Poll::Pending => return self.stalled(context).map(Err),
            Poll::Ready(outcome) => self.moved(outcome.as_ref().map_or(0, size)),
        }
        step
    }
}

impl Body for Paced<Incoming> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let step =
            Pin::new(&mut self.inner).poll_frame(context).map(|frame| frame.transpose().map_err(io::Error::other));
        let size = |frame: &Option<Frame<Bytes>>| frame.as_ref().and_then(Frame::data_ref).map_or(0, Bytes::len);
        self.watch(step, size, context).map(|frame| frame.map_err(Into::into).transpose())
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}

/// Reads are not timed here, because a connection also reads while its client waits for a long poll.
impl<T: AsyncRead + Unpin> AsyncRead for Paced<T> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_read(context, buffer)
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Paced<T> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let step = Pin::new(&mut self.inner).poll_write_vectored(context, slices);
        self.watch(step, |written| *written, context)
    }

    fn is_write_vectored(&self) -> bool {
        self.inner.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let step = Pin::new(&mut self.inner).poll_flush(context);
        self.watch(step, |()| 0, context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let step = Pin::new(&mut self.inner).poll_shutdown(context);
        self.watch(step, |()| 0, context)
    }
}

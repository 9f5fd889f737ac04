//! A switch with which any thread ends processes.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{EventfdFlags, eventfd};

/// Once triggered it stays so, for all its clones.
#[derive(Clone, Debug)]
pub struct Stop(Arc<(AtomicBool, OwnedFd)>);

impl Stop {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Arc::new((AtomicBool::new(false), eventfd(0, EventfdFlags::CLOEXEC)?))))
    }

    pub fn trigger(&self) {
        if !self.0.0.swap(true, Ordering::SeqCst) {
            // The first write to an event counter cannot fail.
            let _ = rustix::io::write(self, &1_u64.to_ne_bytes());
        }
    }

    pub fn is_triggered(&self) -> bool {
        self.0.0.load(Ordering::SeqCst)
    }
}

/// Readable once it is triggered.
impl AsFd for Stop {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.1.as_fd()
    }
}

//! Renews a runner's lease, and ends its processes before the lease can run out.

use std::sync::{Arc, Weak};
use std::time::Instant;

use super::Shift;
use crate::clock::millis;
use crate::store::Error;

/// A renewal can hang, so a second thread watches the time.
pub(super) fn keep(shift: &Arc<Shift>) {
    let lease = shift.options.lease;
    every(Arc::downgrade(shift), lease / 10, move |shift| {
        let (asked, runner) = (Instant::now(), shift.runner.clone());
        match shift.store.write(move |tx| tx.renew_lease(&runner, millis(lease))).wait() {
            Ok(()) => *shift.renewed.lock() = asked,
            Err(Error::Expired(why)) => shift.lose(&why),
            Err(error) => tracing::debug!("could not renew the lease: {error}"),
        }
    });
    every(Arc::downgrade(shift), lease / 50, |shift| _ = shift.is_aborted());
}

fn every(shift: Weak<Shift>, period: std::time::Duration, step: impl Fn(&Shift) + Send + 'static) {
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(period);
            match shift.upgrade().filter(|shift| !shift.is_lost() && !shift.is_over()) {
                Some(shift) => step(&shift),
                None => return,
            }
        }
    });
}

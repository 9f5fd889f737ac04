//! Renews a runner's lease, and ends its processes before the lease can run out.

use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;

use super::Shift;
use crate::clock::millis;
use crate::store::Error;

/// `since` is a moment before the lease began. A renewal can hang, so a second thread watches the time.
pub(super) fn keep(shift: &Arc<Shift>, since: Instant) {
    let lease = shift.options.lease;
    let renewed = Arc::new(Mutex::new(since));
    every(Arc::downgrade(shift), lease / 10, {
        let renewed = renewed.clone();
        move |shift| {
            let (asked, runner) = (Instant::now(), shift.runner.clone());
            match shift.store.write(move |tx| tx.renew_lease(&runner, millis(lease))).wait() {
                Ok(()) => *renewed.lock() = asked,
                Err(Error::Expired(why)) => shift.lose(&why),
                Err(error) => tracing::debug!("could not renew the lease: {error}"),
            }
        }
    });
    // The last third is for its processes to end in.
    every(Arc::downgrade(shift), lease / 50, move |shift| {
        if renewed.lock().elapsed() > lease * 2 / 3 {
            shift.lose("the runner could not renew its lease");
        }
    });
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

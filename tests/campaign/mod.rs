//! The fault campaign: one workspace with every kind of work in it, a fault, and then the oracle.
//!
//! These tests are a short slice of it. `scripts/campaign` runs the same ones at full size.

mod clock;
mod init;
mod kills;
mod limits;
mod office;
mod oracle;
mod outages;
mod soak;
mod syncs;
mod trace;

use std::fs::File;
use std::io::Write;

/// `slice` among the ordinary tests, and `full` in the campaign.
fn size<T>(slice: T, full: T) -> T {
    if std::env::var_os("NIGHTDESK_CAMPAIGN_TABLE").is_some() { full } else { slice }
}

/// It decides the inputs and the faults, but not how threads and processes interleave.
fn seed() -> u64 {
    std::env::var("NIGHTDESK_CAMPAIGN_SEED").map_or(1, |seed| seed.parse().unwrap())
}

/// Adds a line to the campaign's table.
fn passed(count: usize, what: &str) {
    if let Some(table) = std::env::var_os("NIGHTDESK_CAMPAIGN_TABLE") {
        let line = format!("{count:>6}  {what}\n");
        File::options().create(true).append(true).open(table).unwrap().write_all(line.as_bytes()).unwrap();
    }
}

//! Finds out what became of a commit whose answer was lost.

use std::time::{Duration, Instant};

use postgres::Client;
use url::Url;

use super::postgres_tls;
use crate::store::Result;

/// Longer than the server lets a write transaction idle, so that one whose COMMIT never came has ended by then.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(50);

/// Changes when the server restarts, recovers from a crash or is replaced. After that, the id of a lost transaction may
/// be another's.
pub const SERVER_RUN: &str = "concat(extract(epoch FROM pg_postmaster_start_time()), ' ', extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()))";

/// `None` if it cannot be learnt.
pub fn was_committed(url: &Url, server_run: &str, transaction: &str) -> Option<bool> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let status = postgres_tls::connect(url).and_then(|mut client| status(&mut client, server_run, transaction));
        match status.as_ref().map(Option::as_deref) {
            Ok(Some("committed")) => return Some(true),
            Ok(Some("aborted")) => return Some(false),
            Ok(Some(_)) | Err(_) if Instant::now() < deadline => std::thread::sleep(PAUSE),
            _ => return None,
        }
    }
}

fn status(client: &mut Client, server_run: &str, transaction: &str) -> Result<Option<String>> {
    let sql = format!("SELECT CASE WHEN {SERVER_RUN} = $1 THEN pg_xact_status($2::text::xid8) END");
    Ok(client.query_one(&sql, &[&server_run, &transaction])?.try_get(0)?)
}

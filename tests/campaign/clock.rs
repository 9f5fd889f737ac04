//! A clock that jumps both ways under a runner at work.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::office::{Kind, Office, PARSERS};
use super::{passed, size};

const MINUTES: [i64; 3] = [2, 25 * 60, 400 * 24 * 60];

#[test]
fn the_clock_jumps_both_ways() {
    let (cases, jumps) = size((1, 4), (5, 12));
    for case in 0..cases {
        let mut office = Office::new(case);
        let (runner, mut ahead) = (office.desk.start(""), 0);
        for jump in 0..jumps {
            // A retry that is planned before the clock goes back is rightly not due, so none is called for.
            for parser in PARSERS {
                office.deliver(parser, &[Kind::Good, Kind::Skip, Kind::Bad], 6);
            }
            std::thread::sleep(Duration::from_millis(office.random.u64(..150)));
            ahead += MINUTES[office.random.usize(..MINUTES.len())] * if (case + jump) % 2 == 0 { -1 } else { 1 };
            office.desk.set_time(&(Timestamp::now() + SignedDuration::from_mins(ahead)).to_string());
            office.catch_up();
        }
        runner.stop();
        office.audit();
        assert!(office.settled.is_empty(), "reports were lost: {:?}", office.settled);
    }
    passed(cases * jumps, "jumps of the clock");
}

//! Steady files and bots, under which what the runner holds must stay flat.

use std::fs;
use std::time::{Duration, Instant};

use super::office::Office;
use super::{passed, size};
use crate::support::Desk;

/// What is measured, and by how much it may differ from one part of the run to another.
const GAUGES: [(&str, u64); 5] =
    [("KiB of memory", 8 << 10), ("descriptors", 8), ("threads", 4), ("children", 0), ("KiB of WAL", 1 << 10)];

fn entries(folder: &str) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).unwrap().flatten()
}

/// Zombies too.
pub fn children(parent: u32) -> Vec<u32> {
    let child = |process: fs::DirEntry| {
        let status = fs::read_to_string(process.path().join("status")).ok()?;
        status.contains(&format!("\nPPid:\t{parent}\n")).then(|| process.file_name().to_str()?.parse().ok())?
    };
    entries("/proc").filter_map(child).collect()
}

fn gauges(office: &Office, runner: u32) -> [u64; 5] {
    let status = fs::read_to_string(format!("/proc/{runner}/status")).unwrap();
    let memory = status.split_whitespace().skip_while(|word| *word != "VmRSS:").nth(1).unwrap().parse().unwrap();
    let [descriptors, threads] = ["fd", "task"].map(|list| entries(&format!("/proc/{runner}/{list}")).count() as u64);
    let wal = office.desk.path(".nightdesk/nightdesk.db-wal").metadata().unwrap().len() >> 10;
    [memory, descriptors, threads, children(runner).len() as u64, wal]
}

#[test]
#[ignore = "takes a while; scripts/test runs it"]
fn a_runner_under_steady_work_stays_flat() {
    let rounds = size(30, 600);
    let mut office = Office::at(Desk::on_sqlite(), 0, |_| ());
    let (runner, start, mut samples) = (office.desk.start(""), Instant::now(), Vec::new());
    for second in 1..=rounds {
        office.feed();
        std::thread::sleep(Duration::from_secs(second).saturating_sub(start.elapsed()));
        // On a busy machine it may fall behind, and work in hand is no leak.
        if second % (rounds / 30) == 0 {
            office.catch_up();
            samples.push(gauges(&office, runner.id()));
        }
    }
    runner.stop();
    office.audit();

    // The first third is for caches to fill.
    let mut figures = Vec::new();
    for (gauge, (name, allowance)) in GAUGES.into_iter().enumerate() {
        let all: Vec<_> = samples.iter().map(|sample| sample[gauge]).collect();
        let [earlier, later] = [&all[10..20], &all[20..]].map(|third| *third.iter().min().unwrap());
        assert!(later <= earlier + allowance, "{name}: {all:?}");
        figures.push(format!("{earlier} then {later} {name}"));
    }
    passed(1, &format!("soak of {rounds} s and {} files: {}", office.deliveries.len(), figures.join(", ")));
}

//! Schedules of automations and datasources, and `expectBy`.

use nightdesk::manifest::Schedule;
use serde_json::{Value, json};

use crate::support::{Desk, Outcome, Server, wait_until};

fn bot(schedule: &str) -> String {
    format!("kind: Automation\nname: bot\ncommand: [sh, bot.sh]\nconcurrency: 2\nschedule: '{schedule}'\n")
}

fn applied_at(time: &str, manifest: &str) -> Desk {
    let desk = Desk::with_manifest(manifest);
    desk.set_time(time);
    desk.write("manifests/bot.sh", "").run("apply").ok();
    desk
}

/// How many tasks there are after a `run --once` at each of the times.
fn tasks_at<const N: usize>(desk: &Desk, times: [&str; N]) -> [usize; N] {
    times.map(|time| {
        desk.set_time(time);
        desk.run("run --once").ok();
        desk.rows("tasks list").len()
    })
}

fn schedule(desk: &Desk) -> Value {
    desk.row("status")["schedules"][0].clone()
}

#[test]
fn it_fires_in_its_own_zone_or_that_of_the_settings() {
    let settings = "---\nkind: Settings\ntimeZone: Europe/Berlin\n";
    let desk = applied_at("2027-01-08T12:00Z", &(bot("0 6 * * MON-FRI") + settings));
    assert_eq!(desk.row("status")["automations"][0]["nextRun"], "2027-01-11T05:00:00.000Z");
    assert_eq!(tasks_at(&desk, ["2027-01-11T04:58Z", "2027-01-11T05:00Z", "2027-01-11T05:01Z"]), [0, 1, 1]);
    assert_eq!(desk.row("tasks list")["cause"], "SCHEDULE");

    let desk = applied_at("2027-01-08T12:00Z", &(bot("CRON_TZ=Asia/Tokyo 0 6 * * *") + settings)).with_env("TZ", "UTC");
    assert_eq!(schedule(&desk)["nextRun"], "2027-01-08T21:00:00.000Z");
    desk.run("status").ok().prints("CRON_TZ=Asia/Tokyo 0 6 * * *  2027-01-08 21:00:00");
}

#[test]
fn without_a_zone_the_runners_counts_and_not_that_of_whoever_applied() {
    let desk = Desk::with_manifest(&bot("0 6 * * *")).with_env("TZ", "UTC");
    desk.set_time("2027-01-08T00:00Z");
    desk.run("apply").ok();
    let desk = desk.with_env("TZ", "America/New_York");
    assert_eq!(tasks_at(&desk, ["2027-01-08T07:00Z"]), [0]);
    assert_eq!(schedule(&desk)["nextRun"], "2027-01-08T11:00:00.000Z");
}

#[test]
fn half_past_two_fires_once_on_both_nights_of_a_clock_change() {
    let night = bot("CRON_TZ=Europe/Berlin 30 2 * * *");
    let desk = applied_at("2027-03-27T12:00Z", &night);
    let spring = ["2027-03-28T00:58Z", "2027-03-28T01:00Z", "2027-03-28T01:31Z", "2027-03-29T00:30Z"];
    assert_eq!(tasks_at(&desk, spring), [0, 1, 1, 2]);
    let desk = applied_at("2027-10-30T12:00Z", &night);
    let autumn = ["2027-10-31T00:30Z", "2027-10-31T01:31Z", "2027-11-01T01:28Z", "2027-11-01T01:30Z"];
    assert_eq!(tasks_at(&desk, autumn), [1, 1, 1, 2]);
    // Caught up in the repeated hour, before its half past two.
    let desk = applied_at("2027-10-30T12:00Z", &night);
    assert_eq!(tasks_at(&desk, ["2027-10-31T01:10Z", "2027-10-31T01:31Z"]), [1, 1]);
}

#[test]
fn so_does_a_time_in_a_list() {
    let twice_a_day = bot("CRON_TZ=Europe/Berlin 30 2,14 * * *");
    let desk = applied_at("2027-03-27T20:00Z", &twice_a_day);
    assert_eq!(tasks_at(&desk, ["2027-03-28T01:00Z", "2027-03-28T01:31Z", "2027-03-28T12:30Z"]), [1, 1, 2]);
    let desk = applied_at("2027-10-30T20:00Z", &twice_a_day);
    assert_eq!(tasks_at(&desk, ["2027-10-31T00:30Z", "2027-10-31T01:31Z", "2027-10-31T13:30Z"]), [1, 1, 2]);
}

#[test]
fn a_schedule_that_never_fires_is_refused() {
    Desk::with_manifest(&bot("0 0 30 2 *")).run("validate").exits(1).says("`0 0 30 2 *` never fires");
    Desk::with_manifest(&bot("0 0 29 2 *")).write("manifests/bot.sh", "").run("validate").ok();
}

#[test]
fn an_interval_keeps_its_pace_through_a_clock_change() {
    for start in ["2027-03-27T23:00Z", "2027-10-30T23:00Z"] {
        for (pattern, minutes) in [("*/15 * * * *", 15), ("0 * * * *", 60)] {
            let schedule: Schedule = format!("CRON_TZ=Europe/Berlin {pattern}").parse().unwrap();
            let mut time = start.parse::<jiff::Timestamp>().unwrap().as_millisecond();
            for _ in 0..20 {
                let next = schedule.next_after(time + 300, &jiff::tz::TimeZone::UTC).unwrap();
                assert_eq!(next - time, minutes * 60_000, "{pattern} after {}", nightdesk::clock::Timestamp(time));
                time = next;
            }
        }
    }
}

#[test]
fn downtime_is_caught_up_once() {
    let desk = applied_at("2027-01-08T12:10Z", &bot("0 * * * *"));
    desk.advance("5d");
    assert_eq!(schedule(&desk)["reason"], "it is due, but no runner is up; start one with `nightdesk run`");
    assert_eq!(tasks_at(&desk, ["2027-01-13T12:10Z", "2027-01-13T12:20Z", "2027-01-13T13:10Z"]), [1, 1, 2]);
}

#[test]
fn a_changed_schedule_starts_afresh_and_an_unchanged_one_does_not() {
    let desk = applied_at("2027-01-08T12:00Z", &bot("CRON_TZ=UTC 0 6 * * *"));
    desk.set_time("2027-01-09T12:00Z");
    desk.write("manifests/main.yaml", bot("CRON_TZ=UTC 0 7 * * *")).run("apply").ok();
    assert_eq!(tasks_at(&desk, ["2027-01-09T12:01Z"]), [0]);
    desk.set_time("2027-01-10T12:00Z");
    desk.write("manifests/main.yaml", bot("CRON_TZ=UTC 0 7 * * *") + "timeout: 1h").run("apply").ok();
    assert_eq!(tasks_at(&desk, ["2027-01-10T12:01Z"]), [1]);
    desk.write("manifests/main.yaml", "{kind: Automation, name: bot, command: [cat]}").run("apply").ok();
    assert_eq!(desk.row("status")["schedules"], json!([]));
}

#[test]
fn a_clock_that_jumps_back_fires_nothing_twice() {
    let desk = applied_at("2027-01-08T05:00Z", &bot("CRON_TZ=UTC 0 6 * * *"));
    let times = ["2027-01-08T06:00Z", "2027-01-07T05:00Z", "2027-01-08T06:00Z", "2027-01-09T06:00Z"];
    assert_eq!(tasks_at(&desk, times), [1, 1, 1, 2]);
}

#[test]
fn a_clock_that_was_years_ahead_does_not_silence_it() {
    let desk = applied_at("2027-01-08T05:00Z", &bot("CRON_TZ=UTC 0 6 * * *"));
    assert_eq!(tasks_at(&desk, ["2037-01-08T06:00Z", "2027-01-08T05:30Z", "2027-01-08T06:00Z"]), [1, 1, 2]);
}

#[test]
fn times_that_pass_during_a_task_make_one_run_after_it() {
    let desk = applied_at("2027-01-08T12:10Z", &bot("0 * * * *"));
    desk.write("manifests/bot.sh", "mkdir busy || exit 1; while [ ! -e go ]; do sleep 0.02; done; rmdir busy");
    let _runner = desk.start("");
    desk.advance("1h");
    wait_until("the task runs", || desk.path("manifests/busy").exists());
    desk.advance("3h");
    assert_eq!(schedule(&desk)["reason"], "it is due, and waits for the earlier task to end");
    desk.write("manifests/go", "");
    wait_until("both have run", || desk.column("tasks list", "/state") == json!(["SUCCEEDED", "SUCCEEDED"]));
    assert_eq!(schedule(&desk)["reason"], Value::Null);
}

#[test]
fn a_frequent_schedule_does_not_keep_run_once_going() {
    let desk = applied_at("2027-01-08T12:00Z", &bot("* * * * * *"));
    desk.write("manifests/bot.sh", "sleep 1.2");
    assert_eq!(tasks_at(&desk, ["2027-01-08T12:01Z"]), [1]);
}

#[test]
fn it_waits_for_a_runner_with_its_labels() {
    let desk = applied_at("2027-01-08T12:10Z", &(bot("0 * * * *") + "runsOn: [sap]"));
    assert_eq!(tasks_at(&desk, ["2027-01-08T15:10Z"]), [0]);
    desk.run("run --once --label sap").ok();
    assert_eq!(desk.column("tasks list", "/state"), json!(["SUCCEEDED"]));
}

#[test]
fn run_once_fires_what_is_due_in_the_order_of_the_graph() {
    let rest = "mode: ITEM\n---\n{kind: Datapool, name: work, defaultAutomation: bot}\n---\n\
                {kind: Datasource, name: feed, scriptType: sh, scriptText: 'sleep 0.2; echo n; echo 1', inputData: '', \
                 schedule: '0 * * * *', outputs: [{datapool: work}]}";
    let desk = applied_at("2027-01-08T12:10Z", &(bot("0 * * * *") + rest));
    desk.run("run --once").ok();
    assert_eq!(desk.rows("loads list").len(), 0);
    assert!(desk.row("status")["datasources"][0]["nextRun"].is_string());
    assert_eq!(tasks_at(&desk, ["2027-01-08T15:10Z"]), [1]);
    assert_eq!(desk.states(), json!(["DONE"]));
}

#[test]
fn a_kill_around_the_firing_leaves_one_run() {
    for point in ["schedule.due", "schedule.fired"] {
        let desk = applied_at("2027-01-08T12:10Z", &bot("0 * * * *"));
        desk.advance("1h");
        assert_eq!(Outcome::of(desk.command(&["run", "--once"]).env("NIGHTDESK_CRASH_AT", point)).code, None);
        desk.run("run --once").ok();
        assert_eq!(desk.column("tasks list", "/state"), json!(["SUCCEEDED"]), "{point}");
    }
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn with_several_runners_each_time_fires_once() {
    let server = Server::start();
    let desk = Desk::on(&server);
    let rest = "---\n{kind: Datasource, name: feed, scriptType: sh, scriptText: '', inputData: '', schedule: '0 * * * *'}\n\
                ---\n{kind: FileParser, name: inbox, inputDirectory: inbox, expectBy: '0 * * * *'}\n\
                ---\n{kind: Settings, timeZone: UTC, events: {datapool: alerts, types: [FILE_OVERDUE]}}\n\
                ---\n{kind: Datapool, name: alerts}";
    desk.set_time("2027-01-08T12:10Z");
    desk.write("manifests/main.yaml", bot("0 * * * *") + rest).write("manifests/bot.sh", "").run("apply").ok();
    let runners = [(); 3].map(|()| desk.start(""));
    let counts = || {
        ["tasks list --state SUCCEEDED", "loads list --state LOADED", "items list alerts"]
            .map(|list| desk.rows(list).len())
    };
    for round in 1..=5 {
        desk.advance("1h");
        // It wakes all three at the same moment.
        desk.run("apply").ok();
        wait_until("all have fired", || counts().iter().all(|count| *count >= round));
    }
    for runner in runners {
        runner.stop();
    }
    desk.run("run --once").ok();
    assert_eq!(counts(), [5; 3]);
}

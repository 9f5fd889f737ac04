//! nightdesk as PID 1, as in a container.

use rustix::process::{Pid, Signal, kill_process};

use super::office::Office;
use super::passed;
use super::soak::children;
use crate::support::{Runner, wait_until};

#[test]
#[ignore = "needs a PID namespace; scripts/test runs it"]
fn as_pid_one_it_reaps_orphans_and_obeys_signals() {
    let mut office = Office::new(0);
    let litter = "{kind: Automation, name: litter, command: [sh, -c, 'for _ in 1 2 3; do (setsid sleep 600 &); done']}";
    office.desk.write("manifests/litter.yaml", litter).run("apply").ok();
    let signals = [Signal::KILL, Signal::TERM, Signal::INT];
    for signal in signals {
        let unshare = ["unshare", "--map-root-user", "--pid", "--mount-proc", "--kill-child"];
        let mut command = office.desk.command_under(&unshare, &["run", "--listen", "127.0.0.1:0"]);
        let mut container = Runner::spawn(&mut command);
        let task = office.desk.row("tasks start litter")["id"].clone();
        wait_until("the task ends", || office.desk.row(&format!("tasks show {task}"))["state"] == "SUCCEEDED");
        let [init] = children(container.id())[..] else { panic!("the container has no first process") };
        wait_until("only the runner is left under PID 1", || children(init).len() == 1);
        office.feed();
        wait_until("a bot runs", || office.desk.pool("payments")["counts"]["PENDING"] != 0 || office.has_caught_up());
        kill_process(Pid::from_raw(init as i32).unwrap(), signal).unwrap();
        assert_eq!(container.wait() == Some(0), signal != Signal::KILL);
        office.desk.expire_leases();
        office.settle();
    }
    office.audit();
    passed(signals.len(), "runs as PID 1");
}

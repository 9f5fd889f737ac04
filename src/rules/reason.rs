//! One sentence on why a pool is not moving, with the command that moves it.

use std::borrow::Cow;

use super::{Halt, PoolState};
use crate::clock::Timestamp;
use crate::manifest::{Automation, Datapool, Trigger, counted};

/// Who could work a pool off.
pub struct Workforce<'a> {
    pub automation: Option<&'a Automation>,
    /// The automation's processes, for this pool and for others.
    pub working_here: usize,
    pub working_elsewhere: usize,
    pub runners: usize,
    /// Runners that have the labels which the automation asks for.
    pub fitting_runners: usize,
}

pub fn why_not_moving(pool: &Datapool, state: &PoolState, workforce: &Workforce) -> Option<String> {
    let name = shell_word(&pool.name);
    let activate = format!("run `nightdesk pools activate {name}`");
    let counts = &state.counts;
    let settle = format!(
        "see `nightdesk items list {name} --state TIMEOUT`, and settle each with `items done ID` or `items error ID`"
    );
    let (held, unknown) = (counted(counts.held as usize, "item"), counted(counts.timeout as usize, "item"));
    Some(match (&state.halt, &state.stall) {
        (Some(Halt::Declared), _) => format!("its manifest says `active: false`; change that, or {activate}"),
        (Some(Halt::PausedBy(user)), _) => format!("paused by {user}; {activate}"),
        (Some(Halt::AbortedAfter(errors)), _) => format!(
            "aborted after {errors} SYSTEM errors in a row; see `nightdesk items list {name} --state ERROR`, then {activate}"
        ),
        (Some(Halt::Dropped), _) => "no manifest declares it any more; add it again, and run `nightdesk apply`".into(),
        (None, Some(stall)) => format!("stalled: {stall}; once that is mended, {activate}"),
        _ if counts.processing > 0 => return None,
        _ if workforce.working_here > 0 && counts.timeout > 0 => format!(
            "a bot is running, with {unknown} overdue; if it hangs, end it with `nightdesk tasks stop ID` (see \
             `tasks list --state RUNNING`), and give its automation a `timeout`"
        ),
        _ if workforce.working_here > 0 => return None,
        _ if counts.queued > 0 => why_unclaimed(pool, state, workforce),
        _ if counts.timeout > 0 && counts.held > 0 => {
            format!("{held} held back, and the outcome of {unknown} is unknown; {settle}")
        }
        _ if counts.delayed > 0 => {
            let due = state.deadlines.wake.map(|time| format!(" before {}", Timestamp(time))).unwrap_or_default();
            format!("no item is due{due}; see `nightdesk items list {name} --state PENDING`")
        }
        _ if counts.timeout > 0 => format!("the outcome of {unknown} is unknown; {settle}"),
        _ if state.stranded > 0 => format!(
            "the output of {} was refused, and no other pool has it; see `nightdesk items list {name} --state DONE`, \
             mend the cause, and run `items restart ID`, which does the item's work again",
            counted(state.stranded as usize, "DONE item")
        ),
        _ => format!("no item is waiting; feed it, or run `nightdesk items add {name}`"),
    })
}

fn why_unclaimed(pool: &Datapool, state: &PoolState, workforce: &Workforce) -> String {
    let name = shell_word(&pool.name);
    let Some(automation) = workforce.automation else {
        return format!("its trigger is NEVER, so items wait for a consumer, such as `nightdesk items next {name}`");
    };
    let bot = &automation.name;
    if pool.trigger == Trigger::Never {
        format!("its trigger is NEVER, so items wait for a task; run `nightdesk tasks start {}`", shell_word(bot))
    } else if workforce.runners == 0 {
        "no runner is up; start one with `nightdesk run`".into()
    } else if workforce.fitting_runners == 0 {
        let labels: Vec<_> = automation.runs_on.iter().map(|label| format!("--label {}", shell_word(label))).collect();
        format!("no runner has the labels that `{bot}` runs on; start `nightdesk run {}`", labels.join(" "))
    } else if workforce.working_elsewhere > 0 {
        format!("`{bot}` is busy with other work; see `nightdesk tasks list --state RUNNING`")
    } else if pool.trigger == Trigger::Always && state.waiting_tasks == 0 {
        format!("its tasks ended without taking every item; run `nightdesk pools activate {name}` for new ones")
    } else {
        "its task waits for a free process; if that lasts, raise `nightdesk run --max-processes`".into()
    }
}

/// A name as it must be typed in a command. Names hold no quotes.
pub fn shell_word(name: &str) -> Cow<'_, str> {
    if name.contains(' ') { format!("'{name}'").into() } else { name.into() }
}

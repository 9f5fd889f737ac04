//! What happens to items, pools and tasks, as pure functions of state, event and time.

mod item;
mod pool;
mod reason;
mod task;

pub use item::{ErrorType, Failure, Verdict, judge_report, retry_delay};
pub use pool::{Counts, Deadlines, Halt, PoolState, Totals};
pub use reason::{Workforce, shell_word, why_not_moving};
pub use task::{Cause, TaskState, Turn, turn};

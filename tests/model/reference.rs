//! One pool and one PLAIN automation as the manual describes them, in lists that are searched from end to end.

use std::collections::HashMap;

use nightdesk::manifest::ItemState::{self, Canceled, Done, Error, Pending, Processing, Timeout};
pub use nightdesk::manifest::Trigger;
use nightdesk::rules::{ErrorType, TaskState};

pub const SECOND: i64 = 1000;

#[derive(Clone)]
pub struct Item {
    pub id: i64,
    pub state: ItemState,
    pub attempt: i64,
    pub child: Option<i64>,
    first: i64,
    key: i64,
    account: &'static str,
    priority: u8,
    due: i64,
    /// When it was claimed, or timed out.
    since: i64,
    task: Option<i64>,
    may_have_worked: bool,
}

pub struct Task {
    pub state: TaskState,
    claimed: bool,
    saw_an_item_become_ready: bool,
}

pub struct Model {
    pub now: i64,
    pub items: Vec<Item>,
    pub tasks: Vec<Task>,
    pub active: bool,
    pub stalled: bool,
    trigger: Trigger,
    lifo: bool,
    keys: HashMap<i64, i64>,
    errors_in_row: i64,
    losses_in_row: i64,
    walkouts_in_row: i64,
    last_queued: Vec<i64>,
}

impl Model {
    pub fn new(trigger: Trigger, lifo: bool) -> Self {
        let (items, tasks, keys, last_queued) = Default::default();
        Self {
            now: 0,
            items,
            tasks,
            active: true,
            stalled: false,
            trigger,
            lifo,
            keys,
            errors_in_row: 0,
            losses_in_row: 0,
            walkouts_in_row: 0,
            last_queued,
        }
    }

    fn item(&mut self, id: i64) -> Option<&mut Item> {
        self.items.get_mut(id as usize - 1)
    }

    fn count(&self, state: TaskState) -> usize {
        self.tasks.iter().filter(|task| task.state == state).count()
    }

    fn queued(&self) -> Vec<i64> {
        let blocks = |other: &Item, item: &Item| {
            let is_ahead =
                matches!(other.state, Processing | Timeout) || (other.state == Pending && other.first < item.first);
            !item.account.is_empty() && other.account == item.account && is_ahead
        };
        let is_free = |item: &&Item| {
            item.state == Pending && item.due <= self.now && !self.items.iter().any(|other| blocks(other, item))
        };
        let mut queued: Vec<_> = self.items.iter().filter(is_free).collect();
        queued.sort_by_key(|item| (10 - item.priority, if self.lifo { -item.first } else { item.first }));
        queued.iter().map(|item| item.id).collect()
    }

    pub fn ready(&self) -> Vec<i64> {
        if self.active { self.queued() } else { Vec::new() }
    }

    fn create_task(&mut self) {
        self.tasks.push(Task { state: TaskState::Pending, claimed: false, saw_an_item_become_ready: false });
    }

    fn push(&mut self, item: &Item) {
        self.items.push(Item { id: self.items.len() as i64 + 1, state: Pending, child: None, task: None, ..*item });
        if self.trigger == Trigger::Always {
            self.create_task();
        }
    }

    fn push_child(&mut self, parent: i64, due: i64) {
        let child = self.items.len() as i64 + 1;
        let parent = self.item(parent).unwrap();
        parent.child = Some(child);
        let item = Item { attempt: parent.attempt + 1, due, ..parent.clone() };
        self.push(&item);
    }

    fn end_stall(&mut self) {
        if std::mem::take(&mut self.stalled) {
            (self.losses_in_row, self.walkouts_in_row) = (0, 0);
        }
    }

    pub fn add(&mut self, key: i64, account: &'static str, priority: u8, not_before: Option<i64>) -> bool {
        let id = self.items.len() as i64 + 1;
        if *self.keys.entry(key).or_insert(id) != id {
            return false;
        }
        let due = not_before.unwrap_or(0);
        self.push(&Item {
            id,
            state: Pending,
            attempt: 1,
            child: None,
            first: id,
            key,
            account,
            priority,
            due,
            since: 0,
            task: None,
            may_have_worked: false,
        });
        self.end_stall();
        true
    }

    pub fn claim(&mut self, task: Option<i64>, max: usize) -> Vec<i64> {
        let (claimed, now): (Vec<_>, _) = (self.ready().into_iter().take(max).collect(), self.now);
        for &id in &claimed {
            let item = self.item(id).unwrap();
            (item.state, item.since, item.task) = (Processing, now, task);
            if let Some(task) = task {
                self.tasks[task as usize - 1].claimed = true;
            }
        }
        claimed
    }

    pub fn report(&mut self, id: i64, error: Option<ErrorType>) -> bool {
        let is_claimed = self.item(id).is_some_and(|item| matches!(item.state, Processing | Timeout));
        if is_claimed {
            self.losses_in_row = 0;
            self.finish(id, error);
        }
        is_claimed
    }

    fn finish(&mut self, id: i64, error: Option<ErrorType>) {
        let item = self.item(id).unwrap();
        item.state = if error.is_some() { Error } else { Done };
        item.may_have_worked |= error.is_none();
        let (attempt, is_system) = (item.attempt, error == Some(ErrorType::System));
        self.errors_in_row = if is_system { self.errors_in_row + 1 } else { 0 };
        self.active &= self.errors_in_row < 4;
        if is_system && attempt < 3 {
            self.push_child(id, self.now + (SECOND << attempt));
        }
    }

    pub fn restart(&mut self, id: i64) -> bool {
        let is_last = |item: &&mut Item| matches!(item.state, Done | Error | Canceled) && item.child.is_none();
        let Some(&mut Item { key, first, .. }) = self.item(id).filter(is_last) else { return false };
        if *self.keys.entry(key).or_insert(first) != first {
            return false;
        }
        self.push_child(id, 0);
        self.end_stall();
        true
    }

    pub fn cancel(&mut self, id: i64) -> bool {
        let Some(item) = self.item(id).filter(|item| item.state == Pending) else { return false };
        item.state = Canceled;
        let key = item.key;
        if !item.may_have_worked {
            self.keys.remove(&key);
        }
        true
    }

    pub fn advance(&mut self, span: i64) {
        self.now += span;
        for item in
            self.items.iter_mut().filter(|item| item.state == Processing && item.since + 10 * SECOND <= self.now)
        {
            (item.state, item.since) = (Timeout, item.since + 10 * SECOND);
        }
        let lives = |task: i64| self.tasks[task as usize - 1].state == TaskState::Running;
        let is_overdue = |item: &&Item| {
            item.state == Timeout && item.since + 20 * SECOND <= self.now && !item.task.is_some_and(lives)
        };
        for id in self.items.iter().filter(is_overdue).map(|item| item.id).collect::<Vec<_>>() {
            self.item(id).unwrap().may_have_worked = true;
            self.finish(id, Some(ErrorType::System));
        }
    }

    fn unclaimed_tasks(&self) -> usize {
        self.tasks.iter().filter(|task| task.state == TaskState::Running && !task.claimed).count()
    }

    fn pending_items(&self) -> usize {
        self.items.iter().filter(|item| item.state == Pending).count()
    }

    pub fn set_active(&mut self, active: bool) {
        self.active = active;
        if active {
            self.errors_in_row = 0;
            self.end_stall();
            while self.trigger == Trigger::Always
                && self.count(TaskState::Pending) + self.unclaimed_tasks() < self.pending_items()
            {
                self.create_task();
            }
        }
    }

    /// The tasks that start.
    pub fn dispatch(&mut self) -> Vec<i64> {
        let mut started = Vec::new();
        while let Some(next) = self.tasks.iter().position(|task| task.state == TaskState::Pending) {
            let has_no_item = self.ready().len() <= self.unclaimed_tasks() && self.pending_items() > 0;
            if self.count(TaskState::Running) == 2 || (self.trigger == Trigger::Always && (self.stalled || has_no_item))
            {
                break;
            }
            self.tasks[next] = Task { state: TaskState::Running, claimed: false, saw_an_item_become_ready: false };
            started.push(next as i64 + 1);
        }
        started
    }

    pub fn end_task(&mut self, id: i64) {
        let mut losses = 0;
        for item in self.items.iter_mut().filter(|item| item.state == Processing && item.task == Some(id)) {
            (item.state, item.since, losses) = (Timeout, self.now, losses + 1);
        }
        self.losses_in_row += losses;
        self.walkouts_in_row = if losses > 0 { self.walkouts_in_row + 1 } else { 0 };
        let has_ready = !self.ready().is_empty();
        let task = &mut self.tasks[id as usize - 1];
        task.state = if losses > 0 { TaskState::Failed } else { TaskState::Succeeded };
        let was_idle =
            self.trigger == Trigger::NoTaskActive && has_ready && !task.claimed && !task.saw_an_item_become_ready;
        self.stalled |= was_idle || (losses > 0 && self.losses_in_row.max(self.walkouts_in_row) >= 3);
    }

    /// Follows every step.
    pub fn decide_trigger(&mut self) {
        let queued = self.queued();
        if queued.iter().any(|id| !self.last_queued.contains(id)) {
            self.tasks.iter_mut().for_each(|task| task.saw_an_item_become_ready = true);
        }
        self.last_queued = queued;
        let is_idle = self.count(TaskState::Pending) + self.count(TaskState::Running) == 0;
        if self.trigger == Trigger::NoTaskActive && is_idle && !self.stalled && !self.ready().is_empty() {
            self.create_task();
        }
    }
}

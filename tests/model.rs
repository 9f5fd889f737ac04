//! Drives the store and a plain model with the same random steps. States, counts, order and tasks must agree.

mod reference;

use std::sync::Arc;

use nightdesk::clock::Clock;
use nightdesk::manifest::ItemState;
use nightdesk::rules::{ErrorType, TaskState, Verdict};
use nightdesk::store::{
    Actor, Addition, Application, Change, Claim, Ending, Exchange, Exchanged, ItemFilter, Report, Runner, RunnerSpec,
    Store, TaskFilter,
};
use nightdesk::workflow::Workflow;
use serde_json::json;

use crate::support::Desk;
use reference::{Model, SECOND, Trigger};

const STEPS: usize = 250;

struct Trial {
    store: Store,
    runner: Runner,
    /// The running tasks' actors.
    workers: Vec<Actor>,
    model: Model,
    random: fastrand::Rng,
}

fn manifest(trigger: &str, policy: &str) -> String {
    format!(
        "
kind: Datapool
name: work
trigger: {trigger}
defaultAutomation: bot
consumptionPolicy: {policy}
autoRetry: {{maxAttempts: 3, backoff: 2s, afterTimeout: true}}
abortOnError: {{afterErrors: 4}}
itemMaxProcessingTime: 10s
timeoutGrace: 20s
sequenceKey: account
schema:
  - {{name: key, type: INTEGER, unique: true}}
  - {{name: account}}
onChange: IGNORE
---
kind: Automation
name: bot
concurrency: 2
command: ['true']
"
    )
}

impl Trial {
    fn new(desk: &Desk, model: Model, seed: u64) -> Self {
        let store = Store::open(desk.store().parse().unwrap(), Clock::manual(0), None).unwrap();
        let workflow = Arc::new(Workflow::load(&[desk.path("manifests")]).unwrap());
        let application = Application { workflow, prune: false, actor: Actor::local("tester"), git_commit: None };
        store.write(move |tx| tx.apply(&application)).wait().unwrap();
        let spec =
            RunnerSpec { name: "r".into(), labels: Vec::new(), url: String::new(), max_processes: 9, lease: 1 << 40 };
        let runner = store.write(move |tx| tx.register_runner(&spec)).wait().unwrap();
        Self { store, runner, workers: Vec::new(), model, random: fastrand::Rng::with_seed(seed) }
    }

    /// Mostly an item in one of these states, so that most steps do something.
    fn pick(&mut self, states: &[ItemState]) -> i64 {
        let fitting: Vec<_> =
            self.model.items.iter().filter(|item| states.contains(&item.state)).map(|item| item.id).collect();
        let any = self.random.i64(1..=self.model.items.len() as i64 + 1);
        self.random.choice(fitting).filter(|_| self.random.u8(..8) > 0).unwrap_or(any)
    }

    fn step(&mut self) {
        match self.random.u8(..100) {
            0..24 => self.add(),
            24..42 => self.claim(),
            42..62 => self.report(),
            62..68 => self.restart(),
            68..71 => self.cancel(),
            71..80 => self.dispatch(),
            80..87 => self.end_task(),
            87..96 => {
                let span = self.random.i64(1..9) * SECOND;
                self.store.clock().advance(span);
                self.store.write(|_| Ok(())).wait().unwrap();
                self.model.advance(span);
            }
            choice => {
                let active = choice > 96;
                self.store.write(move |tx| tx.set_pool_active("work", active, &Actor::local("tester"))).wait().unwrap();
                self.model.set_active(active);
            }
        }
        self.model.decide_trigger();
    }

    /// Some neighbours, with now and then a gap between them.
    fn pick_several(&mut self, states: &[ItemState]) -> Vec<i64> {
        let (first, further) = (self.pick(states), [0, 0, 2, 5][self.random.usize(..4)]);
        (first..=first + further).filter(|id| *id == first || self.random.u8(..6) > 0).collect()
    }

    /// Items that come together and alike share a cohort, which later steps split.
    fn add(&mut self) {
        let (priority, account) = ([0, 0, 5, 10][self.random.usize(..4)], ["", "", "a", "b"][self.random.usize(..4)]);
        let not_before = (self.random.u8(..5) == 0).then(|| self.model.now + self.random.i64(1..15) * SECOND);
        let keys: Vec<_> = (0..[1, 1, 3, 8][self.random.usize(..4)]).map(|_| self.random.i64(0..300)).collect();
        let values = |key| serde_json::from_value(json!({"key": key, "account": account})).unwrap();
        let additions: Vec<_> = keys.iter().map(|key| Addition { values: values(key), priority, not_before }).collect();
        let added =
            self.store.write(move |tx| tx.add_items("work", &additions, &Actor::local("tester"))).wait().unwrap();
        for (added, key) in added.iter().zip(keys) {
            assert_eq!(added.duplicate, !self.model.add(key, account, priority, not_before));
        }
    }

    fn claim(&mut self) {
        let actor = self.random.choice(&self.workers).filter(|_| self.random.bool()).cloned();
        let (task, max) =
            (actor.as_ref().and_then(|actor| actor.holder).map(|holder| holder.task), self.random.usize(1..8));
        let claim = Some(Claim { pool: "work".into(), max, unless_stalled: false });
        let exchange = Exchange { actor: actor.unwrap_or_else(|| Actor::local("tester")), reports: Vec::new(), claim };
        let claimed: Vec<_> = self.exchange(exchange).items.iter().map(|item| item.id).collect();
        assert_eq!(claimed, self.model.claim(task, max));
    }

    fn exchange(&self, exchange: Exchange) -> Exchanged {
        self.store.write(move |tx| tx.exchange(&exchange)).wait().unwrap()
    }

    fn report(&mut self) {
        let ids = self.pick_several(&[ItemState::Processing, ItemState::Timeout]);
        let error = [None, None, Some(ErrorType::System), Some(ErrorType::System), Some(ErrorType::Business)]
            [self.random.usize(..5)];
        let report = |&id| error.map_or_else(|| Report::done(id), |error| Report::error(id, error, None));
        let reports = ids.iter().map(report).collect();
        for answer in self.exchange(Exchange { actor: Actor::local("tester"), reports, claim: None }).reports {
            assert_eq!(answer.result == Verdict::Recorded, self.model.report(answer.id, error));
        }
    }

    fn change(&mut self, states: &[ItemState], change: Change, in_model: fn(&mut Model, i64) -> bool) {
        let ids = self.pick_several(states);
        let expected = ids.iter().filter(|id| in_model(&mut self.model, **id)).count();
        let tally = self.store.write(move |tx| tx.change_where_possible(&ids, &change, &Actor::local("tester")));
        assert_eq!(tally.wait().unwrap().changed, expected);
    }

    fn restart(&mut self) {
        let restart = Change::Restart { set: serde_json::Map::new(), unknown: true };
        self.change(&[ItemState::Done, ItemState::Error, ItemState::Canceled], restart, Model::restart);
    }

    fn cancel(&mut self) {
        self.change(&[ItemState::Pending], Change::Cancel { message: None, keep_key: false }, Model::cancel);
    }

    fn dispatch(&mut self) {
        let runner = self.runner.clone();
        let assignments = self.store.write(move |tx| tx.dispatch(&runner, 9)).wait().unwrap();
        assert_eq!(
            assignments.iter().map(|assignment| assignment.holder.task).collect::<Vec<_>>(),
            self.model.dispatch()
        );
        self.workers.extend(assignments.into_iter().map(|assignment| assignment.actor));
    }

    fn end_task(&mut self) {
        if !self.workers.is_empty() {
            let holder = self.workers.swap_remove(self.random.usize(..self.workers.len())).holder.unwrap();
            self.store.write(move |tx| tx.retire(holder, &Ending::Finished(Some(0)))).wait().unwrap();
            self.model.end_task(holder.task);
        }
    }

    /// A page that may begin and end inside cohorts.
    fn compare_page(&mut self, context: &str) {
        let states: Vec<_> =
            self.random.choice(ItemState::ALL).filter(|_| self.random.bool()).copied().into_iter().collect();
        let (newest_first, limit) = (self.random.bool(), self.random.usize(1..12));
        let after = self.random.i64(0..self.model.items.len() as i64 + 2);
        let matching = self.model.items.iter().filter(|item| states.iter().all(|state| item.state == *state));
        let ids = matching.map(|item| item.id);
        let expected: Vec<_> = if newest_first {
            ids.rev().filter(|id| *id < after).take(limit).collect()
        } else {
            ids.filter(|id| *id > after).take(limit).collect()
        };
        let filter = ItemFilter { pool: "work".into(), states, newest_first, ..ItemFilter::default() };
        let page = self.store.read(|db| db.items(&filter, Some(after), limit)).unwrap();
        assert_eq!(page.iter().map(|item| item.id).collect::<Vec<_>>(), expected, "{context}");
    }

    fn compare(&self, context: &str) {
        let filter = ItemFilter { pool: "work".into(), ..ItemFilter::default() };
        let read = self.store.read(|db| {
            Ok((
                db.items(&filter, None, 10_000)?,
                db.tasks(&TaskFilter::default(), None, 10_000)?,
                db.pool_status("work")?,
            ))
        });
        let (items, tasks, status) = read.unwrap();
        let model = &self.model;
        assert_eq!(
            items.iter().map(|item| (item.id, item.state, item.attempt, item.child)).collect::<Vec<_>>(),
            model.items.iter().map(|item| (item.id, item.state, item.attempt, item.child)).collect::<Vec<_>>(),
            "{context}"
        );
        for (state, count) in &status.counts {
            assert_eq!(
                *count as usize,
                model.items.iter().filter(|item| item.state == *state).count(),
                "{state}, {context}"
            );
        }
        assert_eq!(
            (status.ready as usize, status.active, status.stalled),
            (model.ready().len(), model.active, model.stalled),
            "{context}"
        );
        let task_states: Vec<TaskState> = tasks.iter().map(|task| task.state).collect();
        assert_eq!(task_states, model.tasks.iter().map(|task| task.state).collect::<Vec<_>>(), "{context}");
    }
}

#[test]
fn the_store_agrees_with_a_plain_model() {
    let triggers = [("NEVER", Trigger::Never), ("ALWAYS", Trigger::Always), ("NO_TASK_ACTIVE", Trigger::NoTaskActive)];
    for seed in 0..12 {
        let ((word, trigger), lifo) = (triggers[seed % 3], seed % 2 == 1);
        let desk = Desk::with_manifest(&manifest(word, if lifo { "LIFO" } else { "FIFO" }));
        let mut trial = Trial::new(&desk, Model::new(trigger, lifo), seed as u64);
        for step in 0..STEPS {
            trial.step();
            let context = format!("seed {seed}, step {step}");
            trial.compare(&context);
            trial.compare_page(&context);
        }
        assert!(trial.model.items.iter().any(|item| item.attempt > 1), "seed {seed} never tried an item again");
    }
}

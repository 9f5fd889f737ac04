//! Drives the store and a plain model with the same random steps. States, counts, order and tasks must agree.

mod reference;

use std::sync::Arc;

use nightdesk::clock::Clock;
use nightdesk::manifest::ItemState;
use nightdesk::rules::{ErrorType, TaskState, Verdict};
use nightdesk::store::{
    Actor, Addition, Application, Change, Claim, Ending, Exchange, ItemFilter, Report, Runner, RunnerSpec, Store,
    TaskFilter,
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

    fn add(&mut self) {
        let (key, priority) = (self.random.i64(..).rem_euclid(90), [0, 0, 5, 10][self.random.usize(..4)]);
        let account = ["", "", "a", "b"][self.random.usize(..4)];
        let not_before = (self.random.u8(..5) == 0).then(|| self.model.now + self.random.i64(1..15) * SECOND);
        let values = serde_json::from_value(json!({"key": key, "account": account})).unwrap();
        let addition = [Addition { values, priority, not_before }];
        let added =
            self.store.write(move |tx| tx.add_items("work", &addition, &Actor::local("tester"))).wait().unwrap();
        assert_eq!(added[0].duplicate, !self.model.add(key, account, priority, not_before));
    }

    fn claim(&mut self) {
        let actor = self.random.choice(&self.workers).filter(|_| self.random.bool()).cloned();
        let (task, max) =
            (actor.as_ref().and_then(|actor| actor.holder).map(|holder| holder.task), self.random.usize(1..4));
        let claim = Some(Claim { pool: "work".into(), max, unless_stalled: false });
        let exchange = Exchange { actor: actor.unwrap_or_else(|| Actor::local("tester")), reports: Vec::new(), claim };
        let claimed: Vec<_> = self
            .store
            .write(move |tx| tx.exchange(&exchange))
            .wait()
            .unwrap()
            .items
            .iter()
            .map(|item| item.id)
            .collect();
        assert_eq!(claimed, self.model.claim(task, max));
    }

    fn report(&mut self) {
        let id = self.pick(&[ItemState::Processing, ItemState::Timeout]);
        let error = [None, None, Some(ErrorType::System), Some(ErrorType::System), Some(ErrorType::Business)]
            [self.random.usize(..5)];
        let report = error.map_or_else(|| Report::done(id), |error| Report::error(id, error, None));
        let exchange = Exchange { actor: Actor::local("tester"), reports: vec![report], claim: None };
        let verdict = self.store.write(move |tx| tx.exchange(&exchange)).wait().unwrap().reports[0].result;
        assert_eq!(verdict == Verdict::Recorded, self.model.report(id, error));
    }

    fn change(&self, id: i64, change: Change) -> bool {
        let outcome = self.store.write(move |tx| tx.change_items(&[id], &change, &Actor::local("tester"))).wait();
        assert!(!outcome.as_ref().is_err_and(nightdesk::store::Error::is_the_stores), "{outcome:?}");
        outcome.is_ok()
    }

    fn restart(&mut self) {
        let id = self.pick(&[ItemState::Done, ItemState::Error, ItemState::Canceled]);
        assert_eq!(
            self.change(id, Change::Restart { set: serde_json::Map::new(), unknown: true }),
            self.model.restart(id)
        );
    }

    fn cancel(&mut self) {
        let id = self.pick(&[ItemState::Pending]);
        assert_eq!(self.change(id, Change::Cancel { message: None }), self.model.cancel(id));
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
            trial.compare(&format!("seed {seed}, step {step}"));
        }
        assert!(trial.model.items.iter().any(|item| item.attempt > 1), "seed {seed} never tried an item again");
    }
}

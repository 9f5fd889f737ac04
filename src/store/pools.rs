//! Pools: their definitions, and their state as a transaction changes it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

use super::actions::Subject;
use super::lane::Lane;
use super::sql::{args, record, stored_as_json, stored_as_text};
use super::{Actor, Db, Error, Event, Result, Tx};
use crate::clock::{MINUTE, Millis};
use crate::manifest::{Datapool, EventType, Field};
use crate::rules::{Halt, PoolState};
use crate::value::FieldType;
use crate::workflow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, EnumString, IntoStaticStr)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Standing {
    /// A manifest declares it.
    Declared,
    /// It was created through the API, and `apply` leaves it alone.
    Unmanaged,
    /// It is no longer declared. Its items can still be read.
    Dropped,
}

stored_as_text!(Standing);
stored_as_json!(PoolState);

#[derive(Clone)]
pub struct Pool {
    pub id: i64,
    pub standing: Standing,
    pub definition: Arc<workflow::Pool>,
}

impl Pool {
    pub fn name(&self) -> &str {
        &self.definition.spec.name
    }

    pub fn spec(&self) -> &Datapool {
        &self.definition.spec
    }

    /// A file to fill in for an import: the schema's fields, and one row that fits them.
    pub fn example_csv(&self) -> String {
        let example = |field: &Field| match field.field_type {
            FieldType::Text => "text",
            FieldType::Integer => "1",
            FieldType::Double | FieldType::Decimal => "12.50",
            FieldType::Boolean => "true",
            FieldType::Date => "2027-01-31",
            FieldType::DateTime => "2027-01-31T08:00:00",
        };
        let any = [Field { name: "field".into(), ..Field::default() }];
        let fields = if self.spec().schema.is_empty() { &any[..] } else { &self.spec().schema };
        let mut csv = csv::Writer::from_writer(Vec::new());
        // Writing to memory cannot fail.
        let _ =
            csv.write_record(fields.iter().map(|field| &field.name)).and(csv.write_record(fields.iter().map(example)));
        String::from_utf8_lossy(&csv.into_inner().unwrap_or_default()).into_owned()
    }
}

record! {
    struct PoolRow {
        id: i64,
        name: String,
        standing: Standing,
        unlisted_spec: Option<String> = "CASE WHEN standing <> 'DECLARED' THEN spec END",
        state: PoolState,
    }
}

pub(super) struct OpenPool {
    pub pool: Pool,
    state: PoolState,
    saved: PoolState,
    /// As its row has it.
    has_work: bool,
}

impl Db<'_> {
    /// Every pool in the order of their names, dropped ones too.
    pub fn pools(&self) -> Result<Vec<(Pool, PoolState)>> {
        self.pools_where("1 = 1 ORDER BY name", &[])
    }

    pub fn pool_named(&self, name: &str) -> Result<(Pool, PoolState)> {
        if let Some(found) = self.pools_where("name = ?1", args![name])?.pop() {
            return Ok(found);
        }
        let known: Vec<String> = self.all("SELECT name FROM pools WHERE standing <> 'DROPPED' ORDER BY name", &[])?;
        Err(unknown("datapool", name, known.iter().map(String::as_str)))
    }

    pub(super) fn pool_with_id(&self, id: i64) -> Result<(Pool, PoolState)> {
        self.pools_where("id = ?1", args![id])?.pop().ok_or_else(|| Error::Broken(format!("pool {id} is missing")))
    }

    pub(super) fn pools_where(&self, condition: &str, args: &[super::sql::Cell]) -> Result<Vec<(Pool, PoolState)>> {
        let workflow = self.workflow()?;
        let sql = format!("SELECT {} FROM pools JOIN pool_states ON pool = id WHERE {condition}", PoolRow::COLUMNS);
        let define = |row: PoolRow| {
            let definition = match (row.unlisted_spec, workflow.pool(&row.name)) {
                (None, Some(declared)) => declared.clone(),
                (Some(spec), _) => Arc::new(workflow::Pool::unmanaged(serde_json::from_str(&spec)?)),
                (None, None) => return Err(Error::Broken(format!("the revision lacks the pool `{}`", row.name))),
            };
            Ok((Pool { id: row.id, standing: row.standing, definition }, row.state))
        };
        self.all(&sql, args)?.into_iter().map(define).collect()
    }

    /// How many items ended as DONE and as ERROR in each of `periods` spans of `minutes`, up to now.
    pub fn outcomes_over_time(&self, name: &str, minutes: i64, periods: i64) -> Result<Vec<(Millis, i64, i64)>> {
        let (pool, state) = self.pool_named(name)?;
        let totals_before = |minute: i64| -> Result<(i64, i64)> {
            if state.minute < minute {
                return Ok((state.totals.done, state.totals.errors));
            }
            let sql =
                "SELECT done, errors FROM pool_samples WHERE pool = ?1 AND minute < ?2 ORDER BY minute DESC LIMIT 1";
            Ok(self.one(sql, args![pool.id, minute])?.unwrap_or_default())
        };
        let first = (self.now / MINUTE / minutes + 1 - periods) * minutes;
        let totals = (0..=periods).map(|period| totals_before(first + period * minutes)).collect::<Result<Vec<_>>>()?;
        let starts = (0..).map(|period| (first + period * minutes) * MINUTE);
        Ok(starts.zip(totals.windows(2)).map(|(at, pair)| (at, pair[1].0 - pair[0].0, pair[1].1 - pair[0].1)).collect())
    }
}

/// The error for a name that the applied revision lacks.
pub(super) fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let mut known = known.peekable();
    let advice = match (known.peek().is_some(), crate::manifest::nearest(name, known)) {
        (_, Some(nearest)) => format!("did you mean `{nearest}`?"),
        (true, None) => "`nightdesk status` lists the ones there are".into(),
        (false, None) => "declare it in a manifest, and run `nightdesk apply`".into(),
    };
    Error::NotFound(format!("there is no {kind} `{name}`; {advice}"))
}

impl Tx<'_> {
    pub fn open_pool(&mut self, name: &str) -> Result<Pool> {
        match self.pools.values().find(|open| open.pool.name() == name) {
            Some(open) => Ok(open.pool.clone()),
            None => self.pool_named(name).map(|found| self.keep_open(found)),
        }
    }

    pub(super) fn open_pool_with_id(&mut self, id: i64) -> Result<Pool> {
        match self.pools.get(&id) {
            Some(open) => Ok(open.pool.clone()),
            None => self.pool_with_id(id).map(|found| self.keep_open(found)),
        }
    }

    pub(super) fn open_all_pools(&mut self) -> Result<Vec<Pool>> {
        Ok(self.db.pools()?.into_iter().map(|found| self.keep_open(found)).collect())
    }

    fn keep_open(&mut self, (pool, state): (Pool, PoolState)) -> Pool {
        let has_work = state.counts.unfinished() > 0;
        let open =
            self.pools.entry(pool.id).or_insert_with(|| OpenPool { pool, saved: state.clone(), state, has_work });
        open.pool.clone()
    }

    pub(super) fn create_pool(&mut self, definition: Arc<workflow::Pool>, standing: Standing) -> Result<Pool> {
        let (id, spec) = (self.next_id("pools")?, &definition.spec);
        self.execute(
            "INSERT INTO pools (id, name, standing, automation, spec) VALUES (?1, ?2, ?3, ?4, ?5)",
            args![id, spec.name, standing, spec.default_automation, serde_json::to_string(spec)?],
        )?;
        self.execute("INSERT INTO pool_states (pool, state) VALUES (?1, '{}')", args![id])?;
        let halt = (!spec.active).then_some(Halt::Declared);
        let pool = self.keep_open((Pool { id, standing, definition }, PoolState::default()));
        self.state(&pool).halt = halt;
        Ok(pool)
    }

    /// The state of a pool that this transaction opened.
    pub(super) fn state(&mut self, pool: &Pool) -> &mut PoolState {
        &mut self.pools.get_mut(&pool.id).expect("a transaction only holds pools that it opened").state
    }

    /// Keeps the counts in step with items that change lanes, arrive (`from` is `None`) or go (`to` is `None`).
    pub(super) fn count_move(&mut self, pool: &Pool, from: Option<Lane>, to: Option<Lane>, items: i64) {
        let state = self.state(pool);
        for (lane, change) in [(from, -items), (to, items)] {
            if let Some(lane) = lane {
                *lane.count_in(&mut state.counts) += change;
            }
        }
        let readied = to.is_some_and(Lane::is_queued);
        if readied {
            state.totals.readied += items;
        }
        // Waiting tasks have their turn when an item is ready, and when none is left.
        if readied || (state.waiting_tasks > 0 && state.counts.queued == 0) {
            self.reconsider(pool);
        }
    }

    /// Keeps the totals of the last minute in which something finished, before they move on.
    pub(super) fn sample(&mut self, pool: &Pool) -> Result<()> {
        let minute = self.now / MINUTE;
        let state = self.state(pool);
        if state.minute < minute {
            let (ended, totals) = (std::mem::replace(&mut state.minute, minute), state.totals);
            let sql = "INSERT INTO pool_samples (pool, minute, done, errors) VALUES (?1, ?2, ?3, ?4)";
            self.execute(sql, args![pool.id, ended, totals.done, totals.errors])?;
        }
        Ok(())
    }

    pub(super) fn stall(&mut self, pool: &Pool, why: String) {
        if self.state(pool).stall.is_none() {
            let message = format!("the pool `{}` is stalled: {why}", pool.name());
            self.raise(Event::new(EventType::PoolStalled, message).in_pool(pool));
            self.state(pool).stall = Some(why);
            self.reconsider(pool);
        }
    }

    /// Pauses a pool, or ends its pause, abort or stall.
    pub fn set_pool_active(&mut self, name: &str, active: bool, actor: &Actor) -> Result<()> {
        let pool = self.open_pool(name)?;
        pool.refuse_if_dropped()?;
        if active {
            self.state(&pool).activate();
            self.top_up_tasks(&pool)?;
        } else {
            self.state(&pool).halt = Some(Halt::PausedBy(actor.name.clone()));
        }
        self.reconsider(&pool);
        self.record_action(actor, if active { "activated" } else { "deactivated" }, Subject::Pool(pool.id), None)
    }

    /// Brings `has_work` up to date, for the commit or for a statement that goes by it.
    pub(super) fn flag_work(&mut self) -> Result<()> {
        for (id, open) in &mut self.pools {
            let has_work = open.state.counts.unfinished() > 0;
            if std::mem::replace(&mut open.has_work, has_work) != has_work {
                self.db.connection.execute("UPDATE pools SET has_work = ?2 WHERE id = ?1", args![id, has_work])?;
            }
        }
        Ok(())
    }

    pub(super) fn save_pools(&mut self) -> Result<()> {
        self.flag_work()?;
        let mut next_due = self.next_due;
        for (id, OpenPool { state, .. }) in self.pools.iter().filter(|(_, open)| open.state != open.saved) {
            let due = state.deadlines.next();
            next_due = next_due.min(due.unwrap_or(Millis::MAX));
            let sql = "UPDATE pool_states SET due_at = ?2, state = ?3 WHERE pool = ?1";
            self.execute(sql, args![id, due, serde_json::to_string(state)?])?;
        }
        if self.next_due <= self.now {
            next_due = self.number("SELECT min(due_at) FROM pool_states", &[])?.unwrap_or(Millis::MAX);
        }
        if next_due != self.next_due {
            self.set_counter("due", next_due)?;
            self.wake();
        }
        Ok(())
    }
}

impl Pool {
    pub fn refuse_if_dropped(&self) -> Result<()> {
        if self.standing == Standing::Dropped {
            let name = self.name();
            return Err(Error::Conflict(format!(
                "the pool `{name}` was dropped; declare it again, and run `nightdesk apply`"
            )));
        }
        Ok(())
    }
}

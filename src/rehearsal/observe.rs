//! Looks at the store and the scratch folders, and holds what it finds against a step's expectations.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::play::Scene;
use super::{At, Finding, Result, compare};
use crate::manifest::test::{Expect, Items, PoolCondition, Tasks};
use crate::manifest::{listed, nearest, pointer_step};
use crate::store::{self, Db, Item, ItemFilter, LoadFilter, Task, TaskFilter};

const ALL: usize = i32::MAX as usize;
const MOST_NOTES: usize = 8;

pub(super) fn findings(scene: &Scene, expect: &Expect, at: &str) -> Result<Vec<Finding>> {
    let mut judge = Judge { scene, at, findings: Vec::new() };
    for (source, expected) in &expect.loads {
        judge.weigh("loads", source, expected, &["fileName", "state"], |db| loads(db, source))?;
    }
    for (pool, expected) in &expect.items {
        match expected {
            Items::Each(each) => {
                judge.weigh("items", pool, each, &["state", "values"], |db| Ok(json!(items(db, pool)?)))?;
                judge.fields_exist(pool, &json!(each))?;
            }
            Items::ByState(counts) => judge.count("items", pool, counts, |db| {
                Ok(items(db, pool)?.iter().map(|item| item.state.to_string()).collect())
            })?,
        }
    }
    for (name, expected) in &expect.tasks {
        match expected {
            Tasks::Total(total) => {
                judge.weigh("tasks", name, total, &[], |db| Ok(tasks(db, Some(name))?.len().into()))?;
            }
            Tasks::ByState(counts) => judge.count("tasks", name, counts, |db| {
                Ok(tasks(db, Some(name))?.iter().map(|task| task.state.to_string()).collect())
            })?,
        }
    }
    for (pool, expected) in &expect.pools {
        judge.weigh("pools", pool, expected, &[], |db| Ok(json!(condition(db, pool)?)))?;
    }
    for (folder, expected) in &expect.files {
        let found = files(scene, folder).at(&judge.pointer("files", folder))?;
        judge.weigh("files", folder, expected, &["name"], |_| Ok(found))?;
    }
    if let Some(last) = judge.findings.last_mut() {
        for note in scene.store.read(notes).at(at)?.iter().take(MOST_NOTES) {
            let _ = writeln!(last.detail, "note: {}", scene.stage.unveil(note));
        }
    }
    Ok(judge.findings)
}

struct Judge<'a> {
    scene: &'a Scene<'a>,
    at: &'a str,
    findings: Vec<Finding>,
}

impl Judge<'_> {
    fn pointer(&self, key: &str, name: &str) -> String {
        format!("{}/{key}/{}", self.at, pointer_step(name))
    }

    /// `outline` holds the keys by which an entry that nobody expected is shown.
    fn weigh(
        &mut self,
        key: &str,
        name: &str,
        expected: &impl Serialize,
        outline: &[&str],
        look: impl FnOnce(&Db) -> store::Result<Value>,
    ) -> Result<()> {
        let pointer = self.pointer(key, name);
        let found = self.scene.store.read(look).at(&pointer)?;
        let found = serde_json::from_str(&self.scene.stage.unveil(&found.to_string())).at(&pointer)?;
        if let Some(difference) = compare::difference(&json!(expected), &found, outline) {
            let line = self.scene.test.line(&difference.entry.map_or(pointer.clone(), |at| format!("{pointer}/{at}")));
            let message = format!("`{key}` of `{name}` is not as expected{}", difference.remark);
            self.findings.push(Finding { line, message, detail: difference.diff });
        }
        Ok(())
    }

    fn count(
        &mut self,
        key: &str,
        name: &str,
        expected: &IndexMap<String, u32>,
        states: impl FnOnce(&Db) -> store::Result<Vec<String>>,
    ) -> Result<()> {
        let mut found = BTreeMap::<_, u32>::new();
        for state in self.scene.store.read(states).at(&self.pointer(key, name))? {
            *found.entry(state).or_default() += 1;
        }
        let mut expected = expected.clone();
        for state in found.keys() {
            expected.entry(state.clone()).or_default();
        }
        for state in expected.keys() {
            found.entry(state.clone()).or_default();
        }
        self.weigh(key, name, &expected, &[], |_| Ok(json!(found)))
    }

    /// A field that neither the pool nor any of its items has is a mistake in the Test.
    fn fields_exist(&self, pool: &str, expected: &Value) -> Result<()> {
        let at = self.pointer("items", pool);
        let items = self.scene.store.read(|db| items(db, pool)).at(&at)?;
        let schema = self.scene.workflow.pool(pool).into_iter().flat_map(|pool| &pool.spec.schema);
        let held = items.iter().flat_map(|item| item.values_map().into_iter().map(|(name, _)| name));
        let known: indexmap::IndexSet<_> = schema.map(|field| field.name.clone()).chain(held).collect();
        for (index, item) in expected.as_array().into_iter().flatten().enumerate().take(items.len()) {
            let mut fields = item["values"].as_object().into_iter().flat_map(|values| values.keys());
            if let Some(name) = fields.find(|name| !known.contains(*name)) {
                let advice = nearest(name, known.iter().map(String::as_str)).map_or_else(
                    || format!("the fields are {}", listed(&known, "and")),
                    |near| format!("did you mean `{near}`?"),
                );
                return Err(format!("no item of `{pool}` has a field `{name}`; {advice}"))
                    .at(&format!("{at}/{index}/values/{}", pointer_step(name)));
            }
        }
        Ok(())
    }
}

fn items(db: &Db, pool: &str) -> store::Result<Vec<Item>> {
    db.items(&ItemFilter { pool: pool.to_owned(), ..ItemFilter::default() }, None, ALL)
}

fn tasks(db: &Db, automation: Option<&String>) -> store::Result<Vec<Task>> {
    db.tasks(&TaskFilter { automation: automation.cloned(), ..TaskFilter::default() }, None, ALL)
}

fn loads(db: &Db, source: &str) -> store::Result<Value> {
    let loads = db.loads(&LoadFilter { source: Some(source.to_owned()), ..LoadFilter::default() }, None, ALL)?;
    let described = loads.iter().map(|load| {
        let rejects = db.load_rejects(load.id, 0, ALL)?.into_iter();
        let mut json = json!(load);
        json["fault"] = json["fault"]["msgCode"].clone();
        json["rejects"] =
            rejects.map(|it| json!({ "line": it.line, "code": it.code, "message": it.message })).collect();
        Ok(json)
    });
    described.collect()
}

fn condition(db: &Db, pool: &str) -> store::Result<PoolCondition> {
    Ok(match db.pool_status(pool)? {
        status if status.aborted => PoolCondition::Aborted,
        status if !status.active => PoolCondition::Inactive,
        status if status.stalled => PoolCondition::Stalled,
        _ => PoolCondition::Active,
    })
}

fn files(scene: &Scene, folder: &str) -> anyhow::Result<Value> {
    let twin = scene.stage.twin(&scene.test.folder().join(folder));
    anyhow::ensure!(
        scene.stage.is_data_folder(&twin),
        "no manifest puts files into `{folder}`; name a folder such as an output's `directory`, from that of this Test"
    );
    let entries = if twin.exists() { twin.read_dir()?.collect::<Result<Vec<_>, _>>()? } else { Vec::new() };
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut paths: Vec<_> = entries.iter().map(|entry| entry.path()).collect();
    paths.retain(|path| path.is_file() && !name_of(path).starts_with('.'));
    paths.sort_by_cached_key(|path| with_padded_numbers(&name_of(path)));
    let described = paths.iter().map(|path| {
        let text = String::from_utf8_lossy(&std::fs::read(path)?).into_owned();
        Ok(json!({ "name": name_of(path), "text": text, "contains": text }))
    });
    described.collect()
}

/// Puts `out-2` before `out-10`.
fn with_padded_numbers(name: &str) -> Vec<u8> {
    let runs = name.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
    let zeros = |run: &[u8]| if run[0].is_ascii_digit() { 20_usize.saturating_sub(run.len()) } else { 0 };
    runs.flat_map(|run| std::iter::repeat_n(b'0', zeros(run)).chain(run.iter().copied())).collect()
}

/// What went wrong or is waiting, which is often why an expectation does not hold.
fn notes(db: &Db) -> store::Result<Vec<String>> {
    let (status, mut notes) = (db.status()?, Vec::new());
    for parser in &status.parsers {
        notes.extend(parser.waiting.iter().map(|it| format!("`{}` {}", it.file, it.reason)));
    }
    for load in db.loads(&LoadFilter::default(), None, ALL)? {
        let of = format!("load {} of `{}`", load.id, load.source);
        notes.extend(load.message.map(|why| format!("{of} is {}: {why}", load.state)));
        notes.extend(
            db.load_rejects(load.id, 0, 2)?.iter().map(|it| format!("{of} rejected line {}: {}", it.line, it.message)),
        );
    }
    let failed = tasks(db, None)?.into_iter().filter(|task| task.state == crate::rules::TaskState::Failed);
    notes.extend(
        failed.take(2).map(|it| format!("a task of `{}` failed: {}", it.automation, it.message.unwrap_or_default())),
    );
    for pool in &status.datapools {
        let troubles = items(db, &pool.name)?.into_iter().filter_map(|item| {
            let why = item.output_refused.or(item.message.filter(|_| item.error_type.is_some()))?;
            Some(format!("item {} of `{}` is {}: {why}", item.id, pool.name, item.state))
        });
        notes.extend(troubles.take(2));
        if pool.state.counts.delayed > 0 {
            notes.push(format!("`{}` has items that are not due yet; `advance` moves the clock", pool.name));
        }
    }
    Ok(notes)
}

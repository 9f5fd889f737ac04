//! Finds out, before it is applied, what a pool's new schema would do to its stored items and keys.

use std::collections::HashMap;

use super::lane::DONE;
use super::refit::{holds_key, keeps_digests, keeps_keys, key_fields, needs_refit};
use super::sql::args;
use super::{Db, Pool, Result};
use crate::manifest::{Datapool, ItemState, OnChange, UniqueScope};
use crate::value::FieldType;
use crate::workflow;

/// What a new definition would mean for the stored items.
#[derive(Default)]
pub(super) struct Survey {
    /// Unfinished items that it refuses. One that is at work may come back, as it is or as a retry.
    pub misfits: i64,
    pub misfits_at_work: i64,
    pub first_misfit: Option<(i64, String)>,
    /// Items whose new key an earlier one has too, where either is unfinished.
    pub repeats: i64,
    pub first_repeat: Option<(i64, String)>,
    /// Keys that are held now, for which no stored item gives a new one.
    pub keys_lost: i64,
    /// A unique field that becomes TEXT. Its stored values no longer tell how they were spelled.
    pub respelled: Option<String>,
    /// Keys of removed items, for which a change could no longer be told from a repeat.
    pub digests_lost: i64,
    /// A retyped field that sequence keys are made of, and the unfinished items that have such a key.
    pub sequenced: Option<(String, i64)>,
}

/// A field outside the schema comes from a file as text.
fn type_of(spec: &Datapool, name: &str) -> FieldType {
    spec.schema.iter().find(|field| field.name == name).map_or(FieldType::Text, |field| field.field_type)
}

fn respelled<'s>(old: &Datapool, new: &'s Datapool) -> Option<&'s str> {
    let becomes_text = |&(name, to): &(&str, FieldType)| to == FieldType::Text && type_of(old, name) != to;
    key_fields(new).into_iter().find(becomes_text).map(|(name, _)| name)
}

impl Db<'_> {
    pub(super) fn survey(&self, pool: &Pool, new: &workflow::Pool) -> Result<Survey> {
        let mut survey = Survey::default();
        if !needs_refit(pool.spec(), &new.spec) {
            return Ok(survey);
        }
        let rekeys = key_fields(pool.spec()) != key_fields(&new.spec) && !key_fields(&new.spec).is_empty();
        // By a hash of each key: its chain, its digest, and whether that chain is finished.
        let mut seen: HashMap<u128, (i64, i64, bool)> = HashMap::new();
        let mut carried_over = std::collections::HashSet::new();
        let hash = |key: &str| xxhash_rust::xxh3::xxh3_128(key.as_bytes());
        self.refitted(pool, new, |page| {
            for (row, item) in page {
                match item.map(|item| item.key) {
                    Err(misfit) if !row.fate.lane.is_finished() => {
                        survey.misfits += 1;
                        survey.misfits_at_work += i64::from(row.fate.lane.state() != ItemState::Pending);
                        survey.first_misfit.get_or_insert_with(|| (row.id, misfit.to_string()));
                    }
                    Ok(Some(key)) if rekeys && holds_key(&new.spec, &row) => {
                        carried_over.extend(row.unique_key.as_deref().map(hash));
                        let this = (row.first_attempt(), key.digest, row.fate.lane.is_finished());
                        if let Some((chain, digest, finished)) = seen.insert(hash(&key.text), this)
                            && chain != this.0
                            && !(finished && this.2)
                            && (digest == this.1 || new.spec.on_change != OnChange::Add)
                        {
                            survey.repeats += 1;
                            survey.first_repeat.get_or_insert((row.id, key.text));
                        }
                    }
                    _ => {}
                }
            }
            Ok(())
        })?;
        survey.sequenced = self.retyped_sequence(pool, new)?;
        let count_keys = |condition: &str| -> Result<i64> {
            let sql = format!("SELECT count(DISTINCT key) FROM item_keys WHERE pool = ?1 {condition}");
            Ok(self.number(&sql, args![pool.id])?.unwrap_or(0))
        };
        let of_removed_items = "AND NOT EXISTS (SELECT 1 FROM items WHERE id = item)";
        survey.respelled = respelled(pool.spec(), &new.spec).map(str::to_owned);
        if survey.respelled.is_some() {
            survey.keys_lost = count_keys("")?;
        } else if keeps_keys(pool.spec(), &new.spec) {
            if !keeps_digests(pool.spec(), &new.spec) {
                survey.digests_lost = count_keys(of_removed_items)?;
            }
        } else if survey.misfits == 0 && pool.spec().unique_scope == UniqueScope::Forever {
            // Keys that a stored item has can be made again, should the schema go back.
            survey.keys_lost = match new.spec.unique_scope {
                UniqueScope::Forever if rekeys => count_keys("")? - carried_over.len() as i64,
                _ => count_keys(of_removed_items)?,
            };
        }
        Ok(survey)
    }

    /// Items to come would get `7` where the stored ones have `007`, or the reverse, and so run beside them.
    fn retyped_sequence(&self, pool: &Pool, new: &workflow::Pool) -> Result<Option<(String, i64)>> {
        let (old, workflow) = (pool.spec(), self.workflow()?);
        // A parser that declares no fields takes their types from the pool.
        let parsers = workflow.parsers().filter(|parser| {
            parser.format.as_ref().is_none_or(|format| format.fields.is_empty() && format.records.is_empty())
                && parser.outputs.iter().any(|output| output.pool().is_some_and(|fed| fed.name == pool.name()))
        });
        let keys: Vec<_> = parsers.flat_map(|parser| &parser.sequence_key).chain(&new.sequence_key).collect();
        let mut names = old.schema.iter().chain(&new.spec.schema).map(|field| &field.name);
        let Some(name) = names
            .find(|name| type_of(old, name) != type_of(&new.spec, name) && keys.iter().any(|key| key.may_read(name)))
        else {
            return Ok(None);
        };
        let sql = format!(
            "SELECT CAST(sum(size) AS BIGINT) FROM cohorts WHERE pool = ?1 AND lane < {DONE} AND sequence_key IS NOT NULL
             GROUP BY pool"
        );
        Ok(self.number(&sql, args![pool.id])?.map(|items| (name.clone(), items)))
    }
}

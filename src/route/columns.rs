//! The fields that one output makes of a job: worked out once, then filled in for each job.

use std::sync::Arc;

use indexmap::IndexMap;

use super::key::{self, KeyText};
use super::packed::{as_text, join_names};
use super::{Job, Misfit, NewItem, Packed, UniqueKey, Written};
use crate::manifest::Field;
use crate::value::{FieldType, Value, is_too_deep};
use crate::workflow::Pool;
use crate::xpath::{Cell, Expression, Member, Object, Record};

const LARGEST_ITEM: usize = 16 << 20;

/// An output's `map`, which is empty if it has none.
pub(super) type Map = [(String, Expression)];

#[derive(Clone, Debug)]
pub(super) enum Source {
    /// A position in the record, and the type that its values are known to have.
    Field(usize, Option<FieldType>),
    /// The list of the child records of one type, or of a group's records.
    Records(Option<String>),
    /// A position in the `map`.
    Mapped(usize),
    /// A field of the schema that the job does not have. It is left out of the item.
    Absent,
}

struct Column {
    name: String,
    source: Source,
    declared: Option<FieldType>,
    required: bool,
    /// What it is made of is a file's text.
    is_written: bool,
    /// Its seed, if it counts towards the digest.
    digest: Option<u64>,
}

pub(super) struct Columns {
    /// Its name. A folder has no schema and no limit on size.
    pool: Option<String>,
    all: Vec<Column>,
    names: Arc<str>,
    /// How much of an item the names take up.
    names_size: usize,
    written: Written,
    /// Positions in `all`.
    unique: Vec<usize>,
    /// Positions in `all` of those that can refuse a job.
    doubtful: Vec<usize>,
}

/// Buffers that are used again for each job.
#[derive(Default)]
pub(super) struct Scratch {
    cells: Vec<u8>,
    canonical: Vec<u8>,
}

impl Columns {
    /// `own` is what the job holds as it is, and `written` what of that is a file's text.
    pub fn new(own: &[(&str, Source)], written: &Written, map: &Map, pool: Option<&Pool>) -> Self {
        let schema = pool.map_or(&[][..], |pool| &pool.spec.schema);
        let mut sources: IndexMap<&str, Source> = schema.iter().map(|field| (&*field.name, Source::Absent)).collect();
        if map.is_empty() {
            sources.extend(own.iter().cloned());
        }
        for (name, _) in map {
            if name == "*" {
                sources.extend(own.iter().cloned());
            } else {
                sources.insert(name, Source::Absent);
            }
        }
        for (position, (name, expression)) in map.iter().enumerate().filter(|(_, (name, _))| name != "*") {
            let field = expression.as_field().and_then(|position| own.get(position));
            sources.insert(name, field.map_or(Source::Mapped(position), |(_, source)| source.clone()));
        }

        let mut unique: Vec<_> = (0..schema.len()).filter(|&position| schema[position].unique).collect();
        unique.sort_by_key(|&position| &schema[position].name);
        let mut still_written = Written::default();
        let column = |(position, (name, source)): (usize, (&str, Source))| {
            let field = schema.get(position);
            let Written(texts) = match &source {
                Source::Field(position, _) => written.copied(own[*position].0, name),
                Source::Records(list) => written.copied(list.as_deref().unwrap_or("records"), name),
                Source::Mapped(position) => written.mapped(&map[*position].1, name),
                Source::Absent => Written::default(),
            };
            let is_written = !texts.is_empty();
            if field.is_none_or(|field| field.field_type == FieldType::Text) {
                still_written.0.extend(texts);
            }
            Column {
                name: name.to_owned(),
                source,
                declared: field.map(|field| field.field_type),
                required: field.is_some_and(Field::is_required),
                is_written,
                digest: field.filter(|field| !field.unique && !unique.is_empty()).map(|_| key::seed(name)),
            }
        };
        let columns: Vec<_> = sources.into_iter().enumerate().map(column).collect();
        let present = columns.iter().filter(|column| !matches!(column.source, Source::Absent));
        let names = join_names(present.map(|column| column.name.as_str()), &still_written);
        Self {
            pool: pool.map(|pool| pool.name.clone()),
            names_size: Packed::split_names(&names).0.len(),
            names,
            written: still_written,
            unique,
            doubtful: (0..columns.len()).filter(|&position| columns[position].can_refuse()).collect(),
            all: columns,
        }
    }

    pub fn can_refuse(&self) -> bool {
        !self.doubtful.is_empty()
    }

    /// Refuses what `fill` would, without writing anything. A flat record's size is not looked at.
    pub fn check<'a, R: Record<'a>>(&self, job: Job<'a, R>, map: &'a Map) -> Result<(), Misfit> {
        let mut size = 0;
        for column in self.doubtful.iter().map(|&position| &self.all[position]) {
            self.with_value(column, job, map, |value| {
                if let Value::Text(text) | Value::Json(text) = value {
                    size += text.len();
                }
            })?;
        }
        // Near the limit, only the written item tells.
        if size > LARGEST_ITEM / 8 { self.fill(job, map, &mut Scratch::default()).map(drop) } else { Ok(()) }
    }

    /// An item with its values and its unique key.
    pub fn fill<'a, R: Record<'a>>(
        &self,
        job: Job<'a, R>,
        map: &'a Map,
        scratch: &mut Scratch,
    ) -> Result<NewItem, Misfit> {
        let Scratch { cells, canonical } = scratch;
        cells.clear();
        let mut digest = 0_u64;
        for column in &self.all {
            self.with_value(column, job, map, |value| {
                if !matches!(column.source, Source::Absent) {
                    value.write_json(cells);
                    cells.push(b'\t');
                }
                if let Some(seed) = column.digest {
                    digest = digest.wrapping_add(key::digest(seed, value, canonical));
                }
            })?;
        }
        cells.pop();
        if let Some(pool) = self.pool.as_ref().filter(|_| self.names_size + cells.len() > LARGEST_ITEM) {
            return Err(Misfit::too_large(pool));
        }
        let mut text = KeyText::default();
        for &position in &self.unique {
            self.with_value(&self.all[position], job, map, |value| text.push(value))?;
        }
        let key = (!self.unique.is_empty()).then(|| UniqueKey { text: text.finish(), digest: digest as i64 });
        let values = Packed { names: Arc::clone(&self.names), cells: as_text(cells).to_owned() };
        Ok(NewItem { values, key, ..NewItem::default() })
    }

    /// The key that a pool's `sequenceKey` gives for the item, whose values it sees as they are stored.
    pub fn sequence_key<'a, R: Record<'a>>(
        &self,
        expression: &Expression,
        job: Job<'a, R>,
        map: &'a Map,
    ) -> Result<Option<String>, Misfit> {
        let mut item = Object { members: Vec::new(), written: &self.written.0 };
        for column in self.all.iter().filter(|column| expression.may_read(&column.name)) {
            self.with_value(column, job, map, |value| {
                let cell = Cell::Lent(value).into_owned();
                item.members.push(Member { name: &column.name, declared: column.declared, cell });
            })?;
        }
        Job { record: &item, header: job.header }.sequence_key(expression)
    }

    /// Calls `take` with the column's value, typed and checked.
    #[inline]
    fn with_value<'a, R: Record<'a>>(
        &self,
        column: &Column,
        job: Job<'a, R>,
        map: &'a Map,
        take: impl FnOnce(Value),
    ) -> Result<(), Misfit> {
        let (computed, mut converted);
        let mut value = match &column.source {
            Source::Field(position, _) => job.record.field(*position),
            Source::Absent => Value::Null,
            Source::Records(name) => {
                computed = list(job.record, name.as_deref());
                computed.get()
            }
            Source::Mapped(position) => {
                computed = job.value(&map[*position].1)?;
                computed.get()
            }
        };
        let pool = || self.pool.as_deref().unwrap_or_default();
        if let Some(to) = column.declared.filter(|to| value.field_type() != Some(*to)) {
            let is_written = || column.is_written || job.record.is_written(|_| false);
            // Even where a point is a decimal point, nobody writes a whole number with three decimals.
            if to.is_number() && value.has_two_readings() && (to == FieldType::Integer || is_written()) {
                return Err(Misfit::two_readings(pool(), &column.name, value, is_written()));
            }
            converted = String::new();
            value =
                value.convert(to, &mut converted).map_err(|error| Misfit::wrong_type(pool(), &column.name, &error))?;
        }
        match value {
            _ if column.required && value.is_missing() => return Err(Misfit::missing(pool(), &column.name)),
            Value::Json(json) if is_too_deep(json) => return Err(Misfit::too_deep(&column.name)),
            _ => take(value),
        }
        Ok(())
    }
}

impl Column {
    fn can_refuse(&self) -> bool {
        self.required
            || match self.source {
                Source::Absent => false,
                Source::Field(_, Some(known)) => self.declared.is_some_and(|to| to != known && to != FieldType::Text),
                Source::Field(_, None) | Source::Records(_) | Source::Mapped(_) => true,
            }
    }
}

fn list<'a>(parent: impl Record<'a>, name: Option<&str>) -> Cell<'a> {
    let records = parent.children().filter(|child| name.is_none_or(|name| name == child.name()));
    Cell::list(records, Record::write_json)
}

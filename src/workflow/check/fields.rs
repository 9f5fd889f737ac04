//! The fields along every edge: what an expression or a consumer needs, its producer must have, in a type that fits.

use indexmap::IndexMap;

use crate::manifest::{self, ProcessFileMode, Severity, pointer_step};
use crate::value::FieldType;
use crate::workflow::report::Report;
use crate::workflow::{Automation, Datasource, NodeKind, NotBefore, Output, Parser, Pool, Priority, Workflow};
use crate::xpath::{Expression, Shape, Yields};

pub(super) fn of_pool(pool: &Pool, report: &mut Report) {
    let Some(key) = &pool.sequence_key else { return };
    // An item may have fields outside the schema, but a key that names one is more likely a slip.
    if yields(key, &shape_of(&pool.spec, true), "/sequenceKey", report).is_some()
        && !pool.spec.schema.is_empty()
        && let Err(error) = key.check(&shape_of(&pool.spec, false))
    {
        report.in_expression(Severity::Warning, "/sequenceKey", error);
    }
}

pub(super) fn of_parser(parser: &Parser, report: &mut Report) {
    let grouped = parser.spec.process_file_mode != ProcessFileMode::RecordByRecord;
    let shape = Shape { grouped, ..parser.reader.shape() };
    for (pointer, key) in [("/sequenceKey", &parser.sequence_key), ("/customJobId", &parser.custom_job_id)] {
        if let Some(key) = key {
            expect(key, &shape, pointer, FieldType::Text, report);
        }
    }
    outputs(&parser.outputs, &shape, report);
}

pub(super) fn of_datasource(datasource: &Datasource, workflow: &Workflow, report: &mut Report) {
    outputs(&datasource.outputs, &datasource.reader.shape(), report);
    let (Some((kind, producer, _)), Some(input)) = (datasource.producer(), datasource.spec.input()) else { return };
    let shape = match kind {
        NodeKind::Parser => workflow.parser(producer).map(|parser| Shape { grouped: false, ..parser.reader.shape() }),
        NodeKind::Datasource => workflow.datasource(producer).map(|datasource| datasource.reader.shape()),
        _ => workflow.pool(producer).map(|pool| shape_of(&pool.spec, pool.spec.schema.is_empty())),
    };
    let Some(offered) = shape.as_ref().map(Offered::whole).filter(|offered| !offered.open) else { return };
    for (index, name) in input.fields.iter().enumerate() {
        if !offered.fields.contains_key(name.as_str()) {
            report
                .error(
                    &format!("/inputData/fields/{index}"),
                    format!("the {kind} `{producer}` declares no field `{name}`"),
                )
                .suggest(name, "fields", offered.fields.keys().copied());
        }
    }
}

/// A bot's `output` may add any field and replace any value, so nothing is certain here.
pub(super) fn of_automation(automation: &Automation, workflow: &Workflow, report: &mut Report) {
    outputs(&automation.outputs, &Shape::open(), report);
    for source in workflow.pools_of(&automation.name) {
        let shape = shape_of(&source.spec, true);
        for output in automation.outputs.iter().filter(|output| output.map.is_none()) {
            Offered::whole(&shape).fit(output, Severity::Warning, report);
        }
    }
}

fn shape_of(pool: &manifest::Datapool, open: bool) -> Shape {
    Shape::flat(pool.schema.iter().map(|field| (field.name.clone(), Some(field.field_type))).collect(), open)
}

fn outputs(outputs: &[Output], shape: &Shape, report: &mut Report) {
    for output in outputs {
        if let Some(when) = &output.when {
            yields(when, shape, &output.pointer("when"), report);
        }
        if let Some(Priority::Expression(priority)) = &output.priority {
            expect(priority, shape, &output.pointer("priority"), FieldType::Double, report);
        }
        if let Some(NotBefore::Expression(date)) = &output.not_before {
            expect(date, shape, &output.pointer("notBefore"), FieldType::DateTime, report);
        }
        let offered = match &output.map {
            Some(map) => Offered::mapped(map, shape, output, report),
            None => Offered::whole(shape),
        };
        offered.fit(output, Severity::Error, report);
    }
}

fn yields(expression: &Expression, shape: &Shape, pointer: &str, report: &mut Report) -> Option<Yields> {
    expression.check(shape).map_err(|error| report.in_expression(Severity::Error, pointer, error)).ok()
}

fn expect(expression: &Expression, shape: &Shape, pointer: &str, wanted: FieldType, report: &mut Report) {
    let Some(given) = yields(expression, shape, pointer, report).and_then(|given| misfit(given, wanted)) else {
        return;
    };
    let key = pointer.rsplit('/').next().unwrap_or_default();
    let (needs, help) = match wanted {
        FieldType::Double => ("a number", "give a number from 0 to 10, or a field that holds one"),
        FieldType::DateTime => ("a date", "give a duration with its unit, such as `3d`, or a field that holds a date"),
        _ => ("one value", "name a field"),
    };
    report.error(pointer, format!("`{key}` needs {needs}, but this gives {given}")).help(help);
}

/// Whether a value of one type can be counted on to convert to another. Text is judged value by value.
pub(super) fn fits(from: FieldType, to: FieldType) -> bool {
    use FieldType::{Boolean, Date, DateTime, Decimal, Double, Integer, Text};
    from == to
        || matches!(
            (from, to),
            (Text, _)
                | (_, Text)
                | (Integer | Decimal | Double, Decimal | Double)
                | (Integer, Boolean)
                | (Date, DateTime)
        )
}

/// What is given, in words, if it does not fit.
fn misfit(given: Yields, wanted: FieldType) -> Option<String> {
    match given {
        Yields::Value(from) if !fits(from, wanted) => Some(from.to_string()),
        Yields::Number if wanted.is_date() => Some("a number".to_owned()),
        Yields::Record => Some("a whole record".to_owned()),
        Yields::List => Some("a list of records".to_owned()),
        Yields::Value(_) | Yields::Number | Yields::Unknown => None,
    }
}

/// The fields that an output sends.
#[derive(Default)]
struct Offered<'a> {
    fields: IndexMap<&'a str, Yields>,
    /// There may be others.
    open: bool,
}

impl<'a> Offered<'a> {
    fn whole(shape: &'a Shape) -> Self {
        if shape.grouped {
            return Self { fields: [("records", Yields::List)].into(), open: false };
        }
        let record = &shape.records[shape.context];
        let own = record.fields.iter().map(|(name, kind)| (name.as_str(), kind.map_or(Yields::Unknown, Yields::Value)));
        let children = shape.records.iter().filter(|child| child.parent == Some(shape.context));
        Self {
            fields: own.chain(children.map(|child| (child.name.as_str(), Yields::List))).collect(),
            open: record.open,
        }
    }

    fn mapped(map: &'a [(String, Expression)], shape: &'a Shape, output: &Output, report: &mut Report) -> Self {
        let mut offered = if map.iter().any(|(name, _)| name == "*") { Self::whole(shape) } else { Self::default() };
        for (name, expression) in map {
            let pointer = output.pointer(&format!("map/{}", pointer_step(name)));
            if name != "*" {
                offered.fields.insert(name, yields(expression, shape, &pointer, report).unwrap_or(Yields::Unknown));
            } else if !expression.is_context() {
                report.error(&pointer, "`\"*\"` keeps every field, and takes only `.`").help("write `\"*\": .`");
            }
        }
        offered
    }

    fn fit(&self, output: &Output, severity: Severity, report: &mut Report) {
        let Some(pool) = output.pool() else { return };
        for field in &pool.spec.schema {
            let (name, wanted) = (&field.name, field.field_type);
            let entry = output.pointer(&format!("map/{}", pointer_step(name)));
            let is_mapped = report.has(&entry);
            let pointer = if is_mapped { entry } else { output.pointer("datapool") };
            match self.fields.get(name.as_str()) {
                None if field.is_required() && !self.open && !is_mapped => {
                    let near = manifest::nearest(name, self.fields.keys().copied());
                    let help = match (near, &output.map) {
                        _ if self.fields.get("records") == Some(&Yields::List) => format!(
                            "a job of several records is `{{\"records\": […]}}`; give `{name}` a value in `map`, as in \
                             `records[1]/{name}`, or use `processFileMode: RECORD_BY_RECORD`"
                        ),
                        (Some(near), Some(_)) => format!("in `map`, rename `{near}` to `{name}`"),
                        (Some(near), None) => {
                            format!("add `map: {{\"*\": ., {name}: {near}}}`, or rename one of the two")
                        }
                        (None, _) => format!("give `{name}` a value in this output's `map`"),
                    };
                    let message =
                        format!("`{}` requires the field `{name}`, which this output does not send", pool.name);
                    report.add(severity, &pointer, message).help(help);
                }
                Some(given) => {
                    let Some(given) = misfit(*given, wanted) else { continue };
                    let message = format!("`{name}` is {wanted} in `{}`, but this output sends {given}", pool.name);
                    report.add(severity, &pointer, message).help("give both the same type, or convert it in `map`");
                }
                None => {}
            }
        }
    }
}

//! A field's `equals`, split into what is gathered record by record and what is computed when the last has been read.
//!
//! Memory does not grow with the records: each `count` and `sum` is one number, and a plain path to another record
//! keeps its first value.

use super::atom::Atom;
use super::bind::Binder;
use super::evaluate::Evaluator;
use super::number::{Arithmetic, Number};
use super::syntax::{Comparison, Function, Kind, Move, Path, Step, Term};
use super::{Cell, Error, EvalError, Expression, Record, Shape};
use crate::value::Value;

/// A reader calls `reset` when the scope opens, `feed` with each record in it, and `mismatch` when it closes.
#[derive(Clone, Debug)]
pub struct Totals {
    scope: Option<usize>,
    parts: Vec<Part>,
    rest: Term,
}

#[derive(Clone, Debug)]
struct Part {
    record: usize,
    /// Evaluated on each such record: a `count` or `sum` to add, or a path whose first value is kept.
    term: Term,
    gathered: Gathered,
}

#[derive(Clone, Debug)]
enum Gathered {
    Total(Number),
    First(Option<Cell<'static>>),
}

impl Expression {
    /// Reads it as the `equals` of a field of the record type `shape.context`.
    pub fn totals(&self, shape: &Shape) -> Result<Totals, Error> {
        let mut totals = Totals { scope: Some(shape.context), parts: Vec::new(), rest: Term::here(0..0) };
        let mut rest = self.term.clone();
        totals.extract(&mut rest, shape, true)?;
        Binder::for_line(shape, shape.context).bind(&mut rest)?;
        Ok(Totals { rest, ..totals })
    }
}

impl Totals {
    /// The record type whose descendants are added up, or none for the whole file. It is the field's own record
    /// type when nothing is added up.
    pub fn scope(&self) -> Option<usize> {
        self.scope
    }

    /// Whether no later record can change the result.
    pub fn is_final(&self) -> bool {
        self.parts.iter().all(|part| matches!(part.gathered, Gathered::First(Some(_))))
    }

    pub fn reset(&mut self) {
        for part in &mut self.parts {
            match &mut part.gathered {
                Gathered::Total(total) => *total = Number::Integer(0),
                Gathered::First(first) => *first = None,
            }
        }
    }

    /// Takes in a record whose type has the position `kind` in the shape. Its ancestors must be at hand.
    pub fn feed<'a>(
        &'a mut self,
        kind: usize,
        record: impl Record<'a>,
        header: &'a [Value<'a>],
    ) -> Result<(), EvalError> {
        let evaluator = Evaluator::new(record, header, Vec::new());
        for Part { term, gathered, .. } in self.parts.iter_mut().filter(|part| part.record == kind) {
            match gathered {
                Gathered::Total(total) => {
                    *total = total.apply(Arithmetic::Add, evaluator.number(term, evaluator.start())?)?;
                }
                Gathered::First(first @ None) => {
                    let found = evaluator.first(term, evaluator.start())?;
                    *first = found.map(|element| evaluator.document.cell(&element).into_owned());
                }
                Gathered::First(Some(_)) => {}
            }
        }
        Ok(())
    }

    /// What the field of `record` should have been, as text, if it is not `found`.
    pub fn mismatch<'a>(
        &'a self,
        found: Value<'a>,
        record: impl Record<'a>,
        header: &'a [Value<'a>],
    ) -> Result<Option<String>, EvalError> {
        let gathered = self.parts.iter().map(|part| match &part.gathered {
            Gathered::Total(total) => Atom::Number(*total),
            Gathered::First(first) => first.as_ref().map_or(Value::Null, Cell::get).into(),
        });
        let evaluator = Evaluator::new(record, header, gathered.collect());
        let expected = evaluator.atom(&self.rest, evaluator.start())?;
        if matches!(expected, Atom::Number(Number::Absent)) {
            return Err(EvalError::EmptyOperand);
        }
        let matches = Atom::from(found).compare(Comparison::Equal, &expected)?;
        let expected = expected.into_cell()?;
        Ok((!matches && expected.get() != found).then(|| expected.get().to_string()))
    }

    /// Replaces what `term` asks of other records by parts. `is_value` says that a path here stands for its first node.
    fn extract(&mut self, term: &mut Term, shape: &Shape, is_value: bool) -> Result<(), Error> {
        let (source, gathered) = match &term.kind {
            Kind::Call(Function::Count | Function::Sum, arguments) => {
                (&arguments[0], Gathered::Total(Number::Integer(0)))
            }
            Kind::Path(_) if is_value => (&*term, Gathered::First(None)),
            kind => {
                let takes_values = match kind {
                    Kind::Call(function, _) => {
                        !function.takes_path() && !matches!(function, Function::Boolean | Function::Not)
                    }
                    _ => matches!(kind, Kind::Calculate(..)),
                };
                return term.operands_mut().iter_mut().try_for_each(|inner| self.extract(inner, shape, takes_values));
            }
        };
        let Some((scope, steps)) = source.as_path().and_then(|path| scope_of(path, shape)) else { return Ok(()) };
        let Some((record, path)) = from_each_record(scope, steps, shape)? else { return Ok(()) };
        if !self.parts.is_empty() && self.scope != scope {
            let help = "start each path to other records with the same number of `..`";
            return Err(Error::new(term.span.clone(), "these totals run over different parts of the file", help));
        }
        let mut each = std::mem::replace(term, Term { kind: Kind::Total(self.parts.len()), span: term.span.clone() });
        match &mut each.kind {
            Kind::Call(_, arguments) => arguments[0].kind = Kind::Path(path),
            kind => *kind = Kind::Path(path),
        }
        Binder::for_line(shape, record).bind(&mut each)?;
        self.scope = scope;
        self.parts.push(Part { record, term: each, gathered });
        Ok(())
    }
}

/// The record type that a path goes up to, or none for the file, and its steps from there.
fn scope_of<'p>(path: &'p Path, shape: &Shape) -> Option<(Option<usize>, &'p [Step])> {
    let is = |step: &Step, to: Move| step.to == to && step.predicates.is_empty();
    if path.absolute {
        let [top, body, steps @ ..] = path.steps.as_slice() else { return None };
        return (is(top, Move::Child("FileParser".into())) && is(body, Move::Child("body".into())))
            .then_some((None, steps));
    }
    let ups = path.steps.iter().take_while(|step| is(step, Move::Up)).count();
    let scope = (0..ups).try_fold(Some(shape.context), |record, _| Some(shape.records[record?].parent))?;
    Some((scope, &path.steps[ups..]))
}

/// Turns `batch[p]/entry[q]/amount` into `.[..[p]][q]/amount` for each `entry`. None if no record type comes first.
fn from_each_record(scope: Option<usize>, steps: &[Step], shape: &Shape) -> Result<Option<(usize, Path)>, Error> {
    let (mut record, mut depth) = (scope, 0);
    while let Some(Step { to: Move::Child(name), .. }) = steps.get(depth)
        && let Some((child, _)) = shape.children(record).find(|(_, child)| child.name == *name)
    {
        (record, depth) = (Some(child), depth + 1);
    }
    let Some(record) = record.filter(|_| depth > 0) else {
        return match (scope, steps.first()) {
            (None, Some(Step { to: Move::Child(name), span, .. })) => {
                let known: Vec<_> = shape.children(None).map(|(_, top)| top.name.as_str()).collect();
                let message = format!("there is no record type `{name}` at the top of the file");
                Err(Error::new(span.clone(), message, super::shape::choices(name, &known)))
            }
            _ => Ok(None),
        };
    };
    let mut conditions = Vec::new();
    for (up, step) in steps[..depth].iter().rev().enumerate().filter(|(_, step)| !step.predicates.is_empty()) {
        if let Some(positional) = step.predicates.iter().find(|term| term.is_number() || term.counts_positions()) {
            let message = "a running total cannot choose records by position";
            return Err(Error::new(positional.span.clone(), message, "choose them by a field's value"));
        }
        let mut there = vec![Step { to: Move::Up, predicates: Vec::new(), span: step.span.clone() }; up];
        there.push(Step { to: Move::Stay, ..step.clone() });
        conditions.push(Term { kind: Kind::Path(Path { absolute: false, steps: there }), span: step.span.clone() });
    }
    let here = Step { to: Move::Stay, predicates: conditions, span: steps[0].span.clone() };
    let steps = std::iter::once(here).chain(steps[depth..].iter().cloned()).collect();
    Ok(Some((record, Path { absolute: false, steps })))
}

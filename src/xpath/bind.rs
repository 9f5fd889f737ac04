//! Checks a term against a shape, and replaces field names by positions.

use super::number::{Arithmetic, Number};
use super::shape::choices;
use super::syntax::{Comparison, Function, Kind, Move, Path, Step, Term};
use super::{Error, HEADER, Shape, Yields};
use crate::value::FieldType;

/// Where a path has led.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Root,
    FileParser,
    Header,
    Body,
    /// A record whose descendants are at hand.
    Whole(usize),
    /// A record of which only the fields are, such as an ancestor of the job's record.
    Fields(usize),
    Field(FieldType),
    Unknown,
}

/// A place, with the places that led down to it.
#[derive(Clone, Copy)]
struct Trail<'t> {
    place: Place,
    above: Option<&'t Trail<'t>>,
}

pub(super) struct Binder<'s> {
    shape: &'s Shape,
    /// The job's record, or in a group each of them.
    record: Place,
    grouped: bool,
}

impl<'s> Binder<'s> {
    pub fn for_job(shape: &'s Shape) -> Self {
        Self { shape, record: Place::Whole(shape.context), grouped: shape.grouped }
    }

    /// For a record that has just been read, and so has no descendants yet.
    pub fn for_line(shape: &'s Shape, record: usize) -> Self {
        Self { shape, record: Place::Fields(record), grouped: false }
    }

    pub fn bind(&self, term: &mut Term) -> Result<Yields, Error> {
        self.term(term, Trail { place: if self.grouped { Place::Body } else { self.record }, above: None })
    }

    fn term(&self, term: &mut Term, at: Trail) -> Result<Yields, Error> {
        let operands: Vec<_> =
            term.operands_mut().iter_mut().map(|operand| self.term(operand, at)).collect::<Result<_, _>>()?;
        Ok(match &mut term.kind {
            Kind::Text(_) => Yields::Value(FieldType::Text),
            Kind::Number(Number::Integer(_)) => Yields::Value(FieldType::Integer),
            Kind::Number(_) => Yields::Value(FieldType::Decimal),
            Kind::Total(_) => Yields::Unknown,
            Kind::Path(Path { absolute, steps }) => {
                self.steps(steps, if *absolute { Trail { place: Place::Root, above: None } } else { at }, false)?
            }
            Kind::Any(_) | Kind::All(_) => Yields::Value(FieldType::Boolean),
            Kind::Compare(how, sides) => {
                comparable(*how, operands[0], &sides[1])?;
                comparable(*how, operands[1], &sides[0])?;
                Yields::Value(FieldType::Boolean)
            }
            Kind::Calculate(how, sides) => {
                numeric(operands[0], &sides[0])?;
                numeric(operands[1], &sides[1])?;
                match operands[..] {
                    [Yields::Value(left), Yields::Value(right)]
                        if left == right && left.is_number() && *how != Arithmetic::Divide =>
                    {
                        Yields::Value(left)
                    }
                    _ => Yields::Number,
                }
            }
            Kind::Call(Function::Sum, arguments) => {
                numeric(operands[0], &arguments[0])?;
                Yields::Number
            }
            Kind::Call(function, _) => function.yields(),
        })
    }

    fn steps(&self, steps: &mut [Step], at: Trail, listed: bool) -> Result<Yields, Error> {
        let Some((step, rest)) = steps.split_first_mut() else {
            return Ok(match at.place {
                Place::Field(kind) => Yields::Value(kind),
                Place::Unknown => Yields::Unknown,
                _ if listed => Yields::List,
                _ => Yields::Record,
            });
        };
        let next = match &step.to {
            Move::Stay => at,
            Move::Up => match at.above {
                Some(above) => *above,
                None => Trail { place: self.parent(at.place, step)?, above: None },
            },
            Move::AnyChild | Move::Field(_) => Trail { place: Place::Unknown, above: Some(&at) },
            Move::Child(name) => {
                let (place, position) = self.child(at.place, name, step)?;
                if let Some(position) = position {
                    step.to = Move::Field(position);
                }
                // A job's one record leads up to its ancestors, however it was reached.
                Trail { place, above: (at.place != Place::Body || self.grouped).then_some(&at) }
            }
        };
        for predicate in &mut step.predicates {
            self.term(predicate, next)?;
        }
        let is_list =
            matches!(step.to, Move::Child(_)) && matches!(next.place, Place::Whole(_)) && next.above.is_some();
        self.steps(rest, next, (is_list || (listed && step.to == Move::Stay)) && !step.picks_one())
    }

    fn parent(&self, place: Place, step: &Step) -> Result<Place, Error> {
        Ok(match place {
            Place::Whole(record) | Place::Fields(record) => {
                self.shape.records[record].parent.map_or(Place::Body, Place::Fields)
            }
            Place::Body | Place::Header => Place::FileParser,
            Place::FileParser => Place::Root,
            Place::Root => return Err(Error::new(step.span.clone(), "this leads above the root", "remove this step")),
            Place::Field(_) | Place::Unknown => Place::Unknown,
        })
    }

    /// The child's place and, for a field, its position.
    fn child(&self, place: Place, name: &str, step: &Step) -> Result<(Place, Option<usize>), Error> {
        let among = |owner: &str, children: &[(&str, Place)]| {
            let found = children.iter().find(|(child, _)| *child == name);
            found.map(|(_, place)| (*place, None)).ok_or_else(|| {
                let names: Vec<_> = children.iter().map(|(child, _)| *child).collect();
                Error::new(step.span.clone(), format!("{owner} has no `{name}`"), choices(name, &names))
            })
        };
        match place {
            Place::Root => among("the root", &[("FileParser", Place::FileParser)]),
            Place::FileParser => among("`FileParser`", &[("header", Place::Header), ("body", Place::Body)]),
            Place::Header => among("the header", &HEADER.map(|(name, kind)| (name, Place::Field(kind)))),
            Place::Body => {
                let (Place::Whole(record) | Place::Fields(record)) = self.record else { return among("the body", &[]) };
                let own = self.shape.records[record].name.as_str();
                if !self.grouped {
                    return among("the job's body", &[(own, self.record)]);
                }
                among("a job of several records", &[(own, self.record), ("records", self.record)]).map_err(|error| {
                    Error {
                        help: format!("go through its records, as in `{own}[1]/{name}` or `count({own})`"),
                        ..error
                    }
                })
            }
            Place::Whole(record) | Place::Fields(record) => self.member(record, place, name, step),
            Place::Field(kind) => among(&format!("a {kind} field"), &[]),
            Place::Unknown => Ok((Place::Unknown, None)),
        }
    }

    fn member(&self, index: usize, place: Place, name: &str, step: &Step) -> Result<(Place, Option<usize>), Error> {
        let record = &self.shape.records[index];
        if let Some(position) = record.fields.iter().position(|(field, _)| field == name) {
            return Ok((record.fields[position].1.map_or(Place::Unknown, Place::Field), Some(position)));
        }
        let (message, help) = match self.shape.children(Some(index)).find(|(_, child)| child.name == name) {
            Some((child, _)) if place == Place::Whole(index) => return Ok((Place::Whole(child), None)),
            Some(_) => (
                format!("the `{name}` records of `{}` are not at hand here", record.name),
                format!("make `{}` the parser's `record`; in `equals`, use `count` or `sum` of them", record.name),
            ),
            None if record.open => return Ok((Place::Unknown, None)),
            None => (format!("`{}` has no field `{name}`", record.name), self.way_to(index, name)),
        };
        Err(Error::new(step.span.clone(), message, help))
    }

    fn way_to(&self, index: usize, name: &str) -> String {
        let records = &self.shape.records;
        let mut ancestors =
            std::iter::successors(records[index].parent, |&above| records[above].parent).take(records.len());
        if let Some(up) = ancestors.position(|above| records[above].fields.iter().any(|(field, _)| field == name)) {
            return format!("did you mean `{}{name}`?", "../".repeat(up + 1));
        }
        if HEADER.iter().any(|(field, _)| *field == name) {
            return format!("did you mean `/FileParser/header/{name}`?");
        }
        if matches!(name, "true" | "false") {
            return format!("did you mean `{name}()`?");
        }
        let fields = records[index].fields.iter().map(|(field, _)| field.as_str());
        let known: Vec<_> = fields.chain(self.shape.children(Some(index)).map(|(_, child)| &*child.name)).collect();
        match choices(name, &known) {
            guess if guess.ends_with('?') => guess,
            list => format!("{list}, or write `'{name}'` if it is text"),
        }
    }
}

/// Refuses a comparison whose outcome could not depend on the values.
fn comparable(how: Comparison, one: Yields, other: &Term) -> Result<(), Error> {
    let refuse = |message: String, help: &str| Err(Error::new(other.span.clone(), message, help));
    let is_date = matches!(one, Yields::Value(kind) if kind.is_date());
    let Kind::Text(text) = &other.kind else {
        if is_date && other.is_number() {
            return refuse("a date is compared with a number".to_owned(), "write a date in quotes, as `'2027-01-25'`");
        }
        return Ok(());
    };
    let spells_date = !text.is_empty() && FieldType::DateTime.read(text).is_some();
    let spells_number = matches!(Number::parse(text), Ok(Number::Integer(_) | Number::Decimal(_)));
    if text.is_empty() && !how.is_ordering() {
        Ok(())
    } else if is_date && !spells_date {
        refuse(format!("`{text}` is not a date"), "write it as `'2027-01-25'` or `'2027-01-25T09:30:00'`")
    } else if one.is_number() && !spells_number {
        refuse(format!("`{text}` is not a number"), "write digits, with a point as the decimal mark")
    } else if one == Yields::Value(FieldType::Boolean) && !matches!(text.as_str(), "true" | "false") {
        refuse(format!("a BOOLEAN is never `{text}`"), "compare it with `true()` or `false()`")
    } else if how.is_ordering() && !spells_date && !spells_number {
        refuse(format!("`{text}` is neither a number nor a date, and text has no order"), "use `=` or `starts-with`")
    } else {
        Ok(())
    }
}

fn numeric(yields: Yields, term: &Term) -> Result<(), Error> {
    let (message, help) = match yields {
        Yields::Value(kind) if kind.is_date() => ("a date is not a number", "dates can only be compared"),
        Yields::Record | Yields::List => ("a record is not a number", "add the field, as in `entry/amount`"),
        _ if matches!(&term.kind, Kind::Text(text) if matches!(Number::parse(text), Ok(Number::Double(_)))) => {
            ("this text is not a number", "join text with `concat(a, b)`")
        }
        _ => return Ok(()),
    };
    Err(Error::new(term.span.clone(), message, help))
}

//! The parsed form of an expression.
//!
//! No path goes up after it has gone down (`a/..` is stored as `.[a]`), so a path never meets a node twice.

use std::cmp::Ordering;
use std::ops::{Range, RangeInclusive};

use strum::{EnumString, VariantNames};

use super::Yields;
use super::number::{Arithmetic, Number};
use crate::value::FieldType;

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub kind: Kind,
    /// Bytes of the expression's text.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Text(String),
    Number(Number),
    Path(Path),
    Call(Function, Vec<Term>),
    Any(Vec<Term>),
    All(Vec<Term>),
    Compare(Comparison, Box<[Term; 2]>),
    Calculate(Arithmetic, Box<[Term; 2]>),
    /// What a reader has gathered from other records: see `Totals`.
    Total(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Path {
    pub absolute: bool,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub to: Move,
    pub predicates: Vec<Term>,
    pub span: Range<usize>,
}

impl Path {
    /// Whether it ends by looking for nodes, as `*` and `amount[. = 0]` do, and not by naming them.
    pub fn is_search(&self) -> bool {
        self.steps.last().is_some_and(|last| {
            (last.to == Move::AnyChild && !last.picks_one()) || !last.predicates.iter().all(Term::is_number)
        })
    }
}

impl Step {
    /// Whether it keeps one node at most, as `entry[1]` does.
    pub fn picks_one(&self) -> bool {
        self.predicates.iter().any(Term::is_number)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Move {
    Stay,
    Up,
    AnyChild,
    Child(String),
    /// A child whose name has been bound to its position in the record.
    Field(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    pub fn is_ordering(self) -> bool {
        !matches!(self, Self::Equal | Self::NotEqual)
    }

    /// Values without an order, such as NaN, are unequal and nothing else.
    pub fn accepts(self, order: Option<Ordering>) -> bool {
        order.map_or(self == Self::NotEqual, |order| match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Function {
    Boolean,
    Ceiling,
    Concat,
    Contains,
    Count,
    False,
    Floor,
    Last,
    LocalName,
    Name,
    NormalizeSpace,
    Not,
    Number,
    Position,
    Round,
    StartsWith,
    String,
    StringLength,
    Substring,
    SubstringAfter,
    SubstringBefore,
    Sum,
    Translate,
    True,
}

impl Function {
    pub fn arity(self) -> RangeInclusive<usize> {
        match self {
            Self::False | Self::Last | Self::Position | Self::True => 0..=0,
            Self::LocalName | Self::Name | Self::NormalizeSpace | Self::Number | Self::String | Self::StringLength => {
                0..=1
            }
            Self::Boolean | Self::Ceiling | Self::Count | Self::Floor | Self::Not | Self::Round | Self::Sum => 1..=1,
            Self::Contains | Self::StartsWith | Self::SubstringAfter | Self::SubstringBefore => 2..=2,
            Self::Substring => 2..=3,
            Self::Translate => 3..=3,
            Self::Concat => 2..=usize::MAX,
        }
    }

    pub fn yields(self) -> Yields {
        match self {
            Self::Boolean | Self::Contains | Self::False | Self::Not | Self::StartsWith | Self::True => {
                Yields::Value(FieldType::Boolean)
            }
            Self::Ceiling
            | Self::Count
            | Self::Floor
            | Self::Last
            | Self::Position
            | Self::Round
            | Self::StringLength => Yields::Value(FieldType::Integer),
            Self::Number | Self::Sum => Yields::Number,
            _ => Yields::Value(FieldType::Text),
        }
    }

    pub fn takes_path(self) -> bool {
        matches!(self, Self::Count | Self::Sum | Self::Name | Self::LocalName)
    }
}

impl Term {
    /// The path `.`, where the text only implies it.
    pub fn here(span: Range<usize>) -> Self {
        Self { kind: Kind::Path(Path { absolute: false, steps: Vec::new() }), span }
    }

    pub fn as_path(&self) -> Option<&Path> {
        match &self.kind {
            Kind::Path(path) => Some(path),
            _ => None,
        }
    }

    pub fn as_own_field(&self) -> Option<usize> {
        match self.as_path()?.steps.as_slice() {
            [Step { to: Move::Field(position), predicates, .. }] if predicates.is_empty() => Some(*position),
            _ => None,
        }
    }

    pub fn as_own_name(&self) -> Option<&str> {
        let path = self.as_path().filter(|path| !path.absolute)?;
        let mut moves = path.steps.iter().filter(|step| step.to != Move::Stay || !step.predicates.is_empty());
        match (moves.next()?, moves.next()) {
            (Step { to: Move::Child(name), predicates, .. }, None) if predicates.is_empty() => Some(name),
            _ => None,
        }
    }

    /// As a predicate, a number stands for a position.
    pub fn is_number(&self) -> bool {
        match &self.kind {
            Kind::Number(_) | Kind::Calculate(..) => true,
            Kind::Call(function, _) => function.yields().is_number(),
            _ => false,
        }
    }

    /// The terms directly inside this one that share its context, so not a path's predicates.
    pub fn operands(&self) -> &[Self] {
        match &self.kind {
            Kind::Call(_, terms) | Kind::Any(terms) | Kind::All(terms) => terms,
            Kind::Compare(_, terms) | Kind::Calculate(_, terms) => &**terms,
            Kind::Text(_) | Kind::Number(_) | Kind::Path(_) | Kind::Total(_) => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Self] {
        match &mut self.kind {
            Kind::Call(_, terms) | Kind::Any(terms) | Kind::All(terms) => terms,
            Kind::Compare(_, terms) | Kind::Calculate(_, terms) => &mut **terms,
            Kind::Text(_) | Kind::Number(_) | Kind::Path(_) | Kind::Total(_) => &mut [],
        }
    }

    /// How deep evaluating this term recurses.
    pub fn depth(&self) -> usize {
        let steps = self.as_path().map_or(&[][..], |path| &path.steps);
        let inner = self.operands().iter().chain(steps.iter().flat_map(|step| &step.predicates));
        inner.map(|term| 1 + term.depth()).max().unwrap_or(0) + steps.len().saturating_sub(1)
    }

    pub fn may_read(&self, field: &str) -> bool {
        match self.as_path() {
            None => self.operands().iter().any(|operand| operand.may_read(field)),
            Some(Path { absolute: false, steps }) if steps.iter().all(|step| step.predicates.is_empty()) => {
                !matches!(steps.first(), Some(Step { to: Move::Child(name), .. }) if name != field)
            }
            Some(_) => true,
        }
    }

    pub fn may_give(&self, field: &str) -> bool {
        match self.as_path() {
            None => self.operands().iter().any(|operand| operand.may_give(field)),
            Some(path) => !matches!(path.steps.last(), Some(Step { to: Move::Child(name), .. }) if name != field),
        }
    }

    pub fn counts_positions(&self) -> bool {
        matches!(self.kind, Kind::Call(Function::Position | Function::Last, _))
            || self.operands().iter().any(Self::counts_positions)
    }
}

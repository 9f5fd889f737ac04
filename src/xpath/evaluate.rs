//! Evaluates terms. A path hands its nodes to a visitor as it finds them, so a node set is rarely stored.

use std::cmp::Ordering;

use super::atom::Atom;
use super::node::{Document, Element, any};
use super::number::Number;
use super::syntax::{Comparison, Kind, Move, Path, Step, Term};
use super::{Cell, EvalError, Record};
use crate::value::Value;

type Outcome<T> = Result<T, EvalError>;

/// Is given each node in document order, and returns true when it has seen enough.
type Visit<'v, 'a, R> = &'v mut dyn FnMut(&Element<'a, R>) -> Outcome<bool>;

/// An element, with the nodes that led down to it.
pub(super) struct Node<'n, 'a, R> {
    element: Element<'a, R>,
    above: Option<&'n Node<'n, 'a, R>>,
}

/// XPath's context: a node, and its place among those that a predicate is choosing from.
#[derive(Clone, Copy)]
pub(super) struct Focus<'n, 'a, R> {
    node: &'n Node<'n, 'a, R>,
    pub position: usize,
    pub size: usize,
}

impl<'n, 'a, R> Focus<'n, 'a, R> {
    fn on(node: &'n Node<'n, 'a, R>) -> Self {
        Self { node, position: 1, size: 1 }
    }
}

pub(super) struct Evaluator<'a, R> {
    pub document: Document<'a, R>,
    context: Node<'a, 'a, R>,
    totals: Vec<Atom<'a>>,
}

impl<'a, R: Record<'a>> Evaluator<'a, R> {
    pub fn new(record: R, header: &'a [Value<'a>], totals: Vec<Atom<'a>>) -> Self {
        let document = Document { record, header };
        Self { document, context: Node { element: document.context(), above: None }, totals }
    }

    pub fn start(&self) -> Focus<'_, 'a, R> {
        Focus::on(&self.context)
    }

    /// The term's value, which for a path is that of its first node.
    pub fn atom(&self, term: &'a Term, focus: Focus<'_, 'a, R>) -> Outcome<Atom<'a>> {
        if let Some(atom) = Self::own_field(term, focus) {
            return Ok(atom);
        }
        Ok(match &term.kind {
            Kind::Text(text) => Atom::Text(text.into()),
            Kind::Number(number) => Atom::Number(*number),
            Kind::Total(index) => self.totals[*index].clone(),
            Kind::Path(_) => self.first(term, focus)?.map_or(Value::Null.into(), |first| self.document.atom(&first)),
            Kind::Call(function, arguments) => self.call(*function, arguments, focus)?,
            Kind::Calculate(how, sides) => {
                Atom::Number(self.number(&sides[0], focus)?.apply(*how, self.number(&sides[1], focus)?)?)
            }
            Kind::Any(_) | Kind::All(_) | Kind::Compare(..) => Atom::Boolean(self.truth(term, focus)?),
        })
    }

    pub fn number(&self, term: &'a Term, focus: Focus<'_, 'a, R>) -> Outcome<Number> {
        self.operand(&self.atom(term, focus)?, term, focus)
    }

    pub fn truth(&self, term: &'a Term, focus: Focus<'_, 'a, R>) -> Outcome<bool> {
        match &term.kind {
            Kind::Any(terms) => any(terms, |term| self.truth(term, focus)),
            Kind::All(terms) => Ok(!any(terms, |term| self.truth(term, focus).map(|truth| !truth))?),
            Kind::Compare(how, sides) => self.compare(&sides[0], *how, &sides[1], focus),
            Kind::Path(path) if path.is_search() => self.any_node(term, focus, &mut |_| Ok(true)),
            Kind::Path(_) => self.any_node(term, focus, &mut |element| {
                if !self.document.is_leaf(element) {
                    return Ok(true);
                }
                Ok(self.as_boolean(&self.document.atom(element), term, focus)?.is_true())
            }),
            _ => Ok(self.atom(term, focus)?.is_true()),
        }
    }

    /// The term's value as a result, for which a path must not leave a choice open.
    pub fn cell(&self, term: &'a Term, is_list: bool) -> Outcome<Cell<'a>> {
        let Some(path) = term.as_path() else { return self.atom(term, self.start())?.into_cell() };
        if let Some(position) = term.as_own_field() {
            return Ok(Cell::Lent(self.document.record.field(position)));
        }
        let (mut first, mut others) = (None, Vec::new());
        self.any_node(term, self.start(), &mut |element| {
            match first {
                None => first = Some(element.clone()),
                Some(_) => others.push(element.clone()),
            }
            Ok(false)
        })?;
        if is_list || (matches!(first, None | Some(Element::Json(..))) && self.ends_in_json_list(path)?) {
            return Ok(self.document.list(first.into_iter().chain(others)));
        }
        if !others.is_empty() {
            return Err(EvalError::SeveralValues(1 + others.len()));
        }
        Ok(first.map_or(Cell::Lent(Value::Null), |element| self.document.cell(&element)))
    }

    fn ends_in_json_list(&self, path: &'a Path) -> Outcome<bool> {
        match path.steps.split_last() {
            Some((last, before)) if !last.picks_one() && !matches!(last.to, Move::Stay | Move::Up) => {
                self.follow(path.absolute, before, &self.context, &mut |parent| {
                    self.document.any_child(parent, &last.to, &mut |child| Ok(child.is_list()))
                })
            }
            _ => Ok(false),
        }
    }

    /// The commonest path by far, which needs no walk.
    fn own_field(term: &Term, focus: Focus<'_, 'a, R>) -> Option<Atom<'a>> {
        let Element::Record(record) = focus.node.element else { return None };
        match record.field(term.as_own_field()?) {
            Value::Json(_) => None,
            value => Some(value.into()),
        }
    }

    /// The term's value, unless it is a path that may have any number of nodes.
    fn single(&self, term: &'a Term, focus: Focus<'_, 'a, R>) -> Outcome<Option<Atom<'a>>> {
        match term.kind {
            Kind::Path(_) => Ok(Self::own_field(term, focus)),
            _ => self.atom(term, focus).map(Some),
        }
    }

    fn compare(&self, left: &'a Term, how: Comparison, right: &'a Term, focus: Focus<'_, 'a, R>) -> Outcome<bool> {
        let atom = |element: &Element<'a, R>| self.document.atom(element);
        let truth = |term| self.truth(term, focus).map(Atom::Boolean);
        let holds = |one: &Atom<'a>, other: &Atom<'a>| {
            if one.is_boolean() || other.is_boolean() {
                return self.as_boolean(one, left, focus)?.compare(how, &self.as_boolean(other, right, focus)?);
            }
            self.check_side(one, how, other, left, focus)?;
            self.check_side(other, how, one, right, focus)?;
            one.compare(how, other)
        };
        match (self.single(left, focus)?, self.single(right, focus)?) {
            (Some(one @ Atom::Boolean(_)), _) if right.as_path().is_some() => one.compare(how, &truth(right)?),
            (_, Some(other @ Atom::Boolean(_))) if left.as_path().is_some() => truth(left)?.compare(how, &other),
            (Some(one), Some(other)) => holds(&one, &other),
            (Some(one), None) => self.any_node(right, focus, &mut |other| holds(&one, &atom(other))),
            (None, Some(other)) => self.any_node(left, focus, &mut |one| holds(&atom(one), &other)),
            (None, None) => {
                let mut others = Vec::new();
                self.any_node(right, focus, &mut |other| {
                    others.push(atom(other));
                    Ok(false)
                })?;
                self.any_node(left, focus, &mut |one| {
                    let one = atom(one);
                    any(&others, |other| holds(&one, other))
                })
            }
        }
    }

    pub fn first(&self, term: &'a Term, focus: Focus<'_, 'a, R>) -> Outcome<Option<Element<'a, R>>> {
        let mut first = None;
        self.any_node(term, focus, &mut |element| {
            first = Some(element.clone());
            Ok(true)
        })?;
        Ok(first)
    }

    pub fn any_node(&self, term: &'a Term, focus: Focus<'_, 'a, R>, visit: Visit<'_, 'a, R>) -> Outcome<bool> {
        term.as_path().map_or(Ok(false), |path| self.follow(path.absolute, &path.steps, focus.node, visit))
    }

    fn follow(
        &self,
        absolute: bool,
        steps: &'a [Step],
        from: &Node<'_, 'a, R>,
        visit: Visit<'_, 'a, R>,
    ) -> Outcome<bool> {
        let root = Node { element: Element::Root, above: None };
        self.walk(steps, if absolute { &root } else { from }, visit)
    }

    fn walk(&self, steps: &'a [Step], node: &Node<'_, 'a, R>, visit: Visit<'_, 'a, R>) -> Outcome<bool> {
        let Some((step, rest)) = steps.split_first() else { return visit(&node.element) };
        let mut go_on = |next: &Node<'_, 'a, R>| {
            let fails = any(&step.predicates, |predicate| self.holds(predicate, Focus::on(next)).map(|holds| !holds))?;
            Ok(!fails && self.walk(rest, next, visit)?)
        };
        // A job's one record leads up to its ancestors, however it was reached.
        let above = (!matches!(node.element, Element::Body) || self.document.record.is_group()).then_some(node);
        match (&step.to, node.above) {
            (Move::Stay, _) => go_on(node),
            (Move::Up, Some(parent)) => go_on(parent),
            (Move::Up, None) => any(node.element.parent(), |element| go_on(&Node { element, above: None })),
            _ if step.picks_one() || step.predicates.iter().any(Term::counts_positions) => {
                any(&self.choose(step, node, above)?, |child| self.walk(rest, child, visit))
            }
            (to, _) => self.document.any_child(&node.element, to, &mut |child| {
                child.any_entry(&mut |element| go_on(&Node { element, above }))
            }),
        }
    }

    /// The children that a step's predicates keep, when those count positions.
    fn choose<'n>(
        &self,
        step: &'a Step,
        node: &Node<'_, 'a, R>,
        above: Option<&'n Node<'n, 'a, R>>,
    ) -> Outcome<Vec<Node<'n, 'a, R>>> {
        let mut children = Vec::new();
        self.document.any_child(&node.element, &step.to, &mut |child| {
            child.any_entry(&mut |element| {
                children.push(Node { element, above });
                Ok::<_, EvalError>(false)
            })
        })?;
        for predicate in &step.predicates {
            let size = children.len();
            for (node, position) in std::mem::take(&mut children).into_iter().zip(1..) {
                if self.holds(predicate, Focus { node: &node, position, size })? {
                    children.push(node);
                }
            }
        }
        Ok(children)
    }

    fn holds(&self, predicate: &'a Term, focus: Focus<'_, 'a, R>) -> Outcome<bool> {
        if predicate.is_number() {
            return Ok(self.number(predicate, focus)?.compare(Number::count(focus.position)) == Some(Ordering::Equal));
        }
        self.truth(predicate, focus)
    }
}

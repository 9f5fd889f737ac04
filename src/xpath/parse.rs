//! Text to terms, by recursive descent. Whatever the language lacks is refused here, with what to write instead.

use std::ops::Range;

use strum::VariantNames;

use super::number::{Arithmetic, Number};
use super::shape::choices;
use super::syntax::{Comparison, Function, Kind, Move, Path, Step, Term};
use super::{Error, MAX_DEPTH};

#[derive(Clone, Copy)]
enum Operator {
    Or,
    And,
    Compare(Comparison),
    Calculate(Arithmetic),
}

/// From the loosest to the tightest.
const PRECEDENCE: [&[(&str, Operator)]; 6] = [
    &[("or", Operator::Or)],
    &[("and", Operator::And)],
    &[("=", Operator::Compare(Comparison::Equal)), ("!=", Operator::Compare(Comparison::NotEqual))],
    &[
        ("<=", Operator::Compare(Comparison::AtMost)),
        ("<", Operator::Compare(Comparison::Less)),
        (">=", Operator::Compare(Comparison::AtLeast)),
        (">", Operator::Compare(Comparison::Greater)),
    ],
    &[("+", Operator::Calculate(Arithmetic::Add)), ("-", Operator::Calculate(Arithmetic::Subtract))],
    &[
        ("*", Operator::Calculate(Arithmetic::Multiply)),
        ("div", Operator::Calculate(Arithmetic::Divide)),
        ("mod", Operator::Calculate(Arithmetic::Remainder)),
    ],
];

/// Habits from other languages, and the parts of XPath that a job has no use for.
const REFUSED: [(&str, &str); 10] = [
    ("==", "write `=`"),
    ("<>", "write `!=`"),
    ("&&", "write `and`"),
    ("||", "write `or`, or join text with `concat(a, b)`"),
    ("%", "write `mod`"),
    ("|", "join conditions with `or`, or add the paths' sums"),
    ("//", "write the whole path, such as `entry/amount` or `/FileParser/header/fileName`"),
    ("::", "write a child as `name`, the parent as `..` and the node itself as `.`"),
    ("@", "fields are elements, so write the name alone"),
    ("$", "there are no variables, so write a field's name alone, or a path that starts with `/FileParser`"),
];

pub(super) fn parse(text: &str) -> Result<Term, Error> {
    let mut parser = Parser { text, at: 0, end: 0, nesting: 0 };
    parser.advance(0);
    let term = parser.binary(0)?;
    if parser.rest().is_empty() { Ok(term) } else { Err(parser.unexpected("an operator")) }
}

/// The length of the XML name that `text` starts with.
pub(super) fn name_length(text: &str) -> usize {
    if !text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return 0;
    }
    text.find(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-' | '.' | '\u{300}'..='\u{36f}'))
        .unwrap_or(text.len())
}

struct Parser<'t> {
    text: &'t str,
    /// The start of the next token.
    at: usize,
    /// The end of the last token.
    end: usize,
    nesting: usize,
}

impl<'t> Parser<'t> {
    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn advance(&mut self, length: usize) -> &'t str {
        let token = &self.rest()[..length];
        self.end = self.at + length;
        self.at = self.text.len() - self.text[self.end..].trim_start().len();
        token
    }

    fn refused(&self) -> Option<(&'static str, &'static str)> {
        REFUSED.into_iter().find(|(token, _)| self.rest().starts_with(token))
    }

    fn eat(&mut self, token: &str) -> bool {
        let found =
            self.rest().starts_with(token) && name_length(self.rest()) <= token.len() && self.refused().is_none();
        if found {
            self.advance(token.len());
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<(), Error> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        if let Some((token, instead)) = self.refused() {
            return Error::new(self.at..self.at + token.len(), format!("`{token}` is not supported"), instead);
        }
        let Some(first) = self.rest().chars().next() else {
            let message = format!("the expression ends where {wanted} should follow");
            return Error::new(self.at..self.at, message, "complete it; empty text is written `''`");
        };
        let found = &self.rest()[..name_length(self.rest()).max(first.len_utf8())];
        let help = match found {
            "!" => "write `not(…)`",
            "AND" | "OR" | "DIV" | "MOD" => "operators are written in lower case",
            _ => "text goes in quotes, and a name with spaces or signs is written `*[name() = 'Order No']`",
        };
        Error::new(self.at..self.at + found.len(), format!("expected {wanted}, found `{found}`"), help)
    }

    fn term(&self, start: usize, kind: Kind) -> Result<Term, Error> {
        let term = Term { kind, span: start..self.end };
        if term.depth() > MAX_DEPTH { Err(too_deep(term.span)) } else { Ok(term) }
    }

    fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Result<Term, Error>) -> Result<Term, Error> {
        if self.nesting == MAX_DEPTH {
            return Err(too_deep(self.at..self.at));
        }
        self.nesting += 1;
        let term = inner(self);
        self.nesting -= 1;
        term
    }

    fn expression(&mut self) -> Result<Term, Error> {
        self.nested(|parser| parser.binary(0))
    }

    fn binary(&mut self, loosest: usize) -> Result<Term, Error> {
        let start = self.at;
        let mut left = self.operand()?;
        while let Some((level, operator)) = self.operator(loosest) {
            let right = self.binary(level + 1)?;
            left = match (operator, &mut left.kind) {
                // A long list of alternatives is wide, not deep.
                (Operator::Or, Kind::Any(terms)) | (Operator::And, Kind::All(terms)) if right.depth() < MAX_DEPTH => {
                    terms.push(right);
                    Term { kind: left.kind, span: start..self.end }
                }
                (Operator::Or, _) => self.term(start, Kind::Any(vec![left, right]))?,
                (Operator::And, _) => self.term(start, Kind::All(vec![left, right]))?,
                (Operator::Compare(how), _) => self.term(start, Kind::Compare(how, Box::new([left, right])))?,
                (Operator::Calculate(how), _) => self.term(start, Kind::Calculate(how, Box::new([left, right])))?,
            };
        }
        Ok(left)
    }

    fn operator(&mut self, loosest: usize) -> Option<(usize, Operator)> {
        (loosest..PRECEDENCE.len()).find_map(|level| {
            PRECEDENCE[level].iter().find(|(token, _)| self.eat(token)).map(|&(_, operator)| (level, operator))
        })
    }

    fn operand(&mut self) -> Result<Term, Error> {
        let (start, rest) = (self.at, self.rest());
        if self.eat("-") {
            let minus_one = Term { kind: Kind::Number(Number::Integer(-1)), span: start..self.end };
            let operand = self.nested(Self::operand)?;
            return self.term(start, Kind::Calculate(Arithmetic::Multiply, Box::new([minus_one, operand])));
        }
        if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            if self.rest().starts_with(['[', '/']) {
                let message = "a predicate or a path cannot follow parentheses";
                return Err(Error::new(self.at..self.at + 1, message, "put it on a step, as in `entry[1]/amount`"));
            }
            return Ok(inner);
        }
        let name = &rest[..name_length(rest)];
        let kind = if rest.starts_with(['\'', '"']) {
            self.text_literal()?
        } else if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            self.number_literal()?
        } else if !matches!(name, "" | "text") && rest[name.len()..].trim_start().starts_with('(') {
            self.call(name)?
        } else {
            Kind::Path(self.path()?)
        };
        self.term(start, kind)
    }

    fn text_literal(&mut self) -> Result<Kind, Error> {
        let (quote, inside) = self.rest().split_at(1);
        let length = inside.find(quote).ok_or_else(|| {
            Error::new(self.at..self.text.len(), "this text has no closing quote", format!("end it with `{quote}`"))
        })?;
        self.advance(length + 2);
        Ok(Kind::Text(inside[..length].to_owned()))
    }

    fn number_literal(&mut self) -> Result<Kind, Error> {
        let start = self.at;
        let length = self.rest().find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(self.rest().len());
        let digits = self.advance(length);
        match Number::parse(digits) {
            Ok(number @ (Number::Integer(_) | Number::Decimal(_))) => Ok(Kind::Number(number)),
            _ => Err(Error::new(
                start..self.end,
                format!("`{digits}` is not a number of at most 28 digits"),
                "put it in quotes if it is text",
            )),
        }
    }

    fn call(&mut self, name: &str) -> Result<Kind, Error> {
        let start = self.at;
        self.advance(name.len());
        let function: Function = name.parse().map_err(|_| {
            Error::new(start..self.end, format!("there is no function `{name}`"), choices(name, Function::VARIANTS))
        })?;
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.unexpected("`,` or `)`"));
            }
            arguments.push(self.expression()?);
        }
        let arity = function.arity();
        if !arity.contains(&arguments.len()) {
            let wanted = match (*arity.start(), *arity.end()) {
                (least, usize::MAX) => format!("{least} or more"),
                (least, most) if least == most => least.to_string(),
                (least, most) => format!("{least} or {most}"),
            };
            let message = format!("`{name}` has the wrong number of arguments");
            return Err(Error::new(start..self.end, message, format!("give it {wanted}, not {}", arguments.len())));
        }
        if arguments.is_empty() && *arity.end() == 1 {
            arguments.push(Term::here(start..self.end));
        }
        if function.takes_path() && arguments[0].as_path().is_none() {
            let help = format!("choose nodes with a predicate, as in `{name}(entry[amount > 0]/amount)`");
            return Err(Error::new(arguments[0].span.clone(), format!("`{name}` takes a path"), help));
        }
        Ok(Kind::Call(function, arguments))
    }

    fn path(&mut self) -> Result<Path, Error> {
        let absolute = self.eat("/");
        let mut steps = Vec::new();
        for _ in 0..MAX_DEPTH {
            let start = self.at;
            let rest = self.rest().strip_prefix("text").map(str::trim_start);
            if rest.is_some_and(|rest| rest.starts_with('(')) {
                steps.push(self.text_step()?);
                return Ok(Path { absolute, steps });
            }
            let to = self.movement()?;
            let mut step = Step { to, predicates: Vec::new(), span: start..self.end };
            while self.eat("[") {
                step.predicates.push(self.expression()?);
                self.expect("]")?;
            }
            append(&mut steps, by_name(step));
            if !self.eat("/") {
                return Ok(Path { absolute, steps });
            }
        }
        Err(too_deep(self.at..self.at))
    }

    /// An element has a text node when it is not empty.
    fn text_step(&mut self) -> Result<Step, Error> {
        let start = self.at;
        ["text", "(", ")"].into_iter().try_for_each(|token| self.expect(token))?;
        let span = start..self.end;
        let text = Term { kind: Kind::Call(Function::String, vec![Term::here(span.clone())]), span: span.clone() };
        Ok(Step { to: Move::Stay, predicates: vec![text], span })
    }

    fn movement(&mut self) -> Result<Move, Error> {
        for (token, to) in [("..", Move::Up), (".", Move::Stay), ("*", Move::AnyChild)] {
            if self.eat(token) {
                return Ok(to);
            }
        }
        let prefix = name_length(self.rest());
        if prefix > 0 && self.rest()[prefix..].starts_with(':') && !self.rest()[prefix..].starts_with("::") {
            self.advance(prefix + 1);
            if self.eat("*") {
                return Ok(Move::AnyChild);
            }
        }
        match name_length(self.rest()) {
            0 => Err(self.unexpected("a name or a value")),
            length => Ok(Move::Child(self.advance(length).to_owned())),
        }
    }
}

/// Reads `*[name() = 'Order No']` as a step to that name, so that it is checked and bound like any other.
fn by_name(mut step: Step) -> Step {
    if step.to == Move::AnyChild
        && let Some(Term { kind: Kind::Compare(Comparison::Equal, sides), .. }) = step.predicates.first()
        && let [Kind::Call(Function::Name | Function::LocalName, of), Kind::Text(name)]
        | [Kind::Text(name), Kind::Call(Function::Name | Function::LocalName, of)] = [&sides[0].kind, &sides[1].kind]
        && of[0].as_path().is_some_and(|path| !path.absolute && path.steps.is_empty())
    {
        step.to = Move::Child(name.clone());
        step.span = step.predicates.remove(0).span;
    }
    step
}

fn append(steps: &mut Vec<Step>, mut step: Step) {
    let last_down = steps.iter().rposition(|step| matches!(step.to, Move::Child(_) | Move::AnyChild));
    if let Some(down) = last_down.filter(|_| step.to == Move::Up) {
        let span = steps[down].span.start..step.span.end;
        let there = Path { absolute: false, steps: steps.split_off(down) };
        let count = Kind::Call(Function::Count, vec![Term { kind: Kind::Path(there), span: span.clone() }]);
        let exists = Kind::Call(Function::Boolean, vec![Term { kind: count, span: span.clone() }]);
        step.predicates.insert(0, Term { kind: exists, span });
        step.to = Move::Stay;
    }
    if step.to != Move::Stay || !step.predicates.is_empty() {
        steps.push(step);
    }
}

fn too_deep(span: Range<usize>) -> Error {
    Error::new(span, format!("the expression is nested more than {MAX_DEPTH} deep"), "simplify it")
}

//! XPath's core functions. Parsing has checked their arguments.

use std::borrow::Cow;

use super::atom::Atom;
use super::evaluate::{Evaluator, Focus};
use super::number::{Arithmetic, Number, Rounding};
use super::syntax::{Function, Term};
use super::{EvalError, Record};

impl<'a, R: Record<'a>> Evaluator<'a, R> {
    pub fn call(
        &self,
        function: Function,
        arguments: &'a [Term],
        focus: Focus<'_, 'a, R>,
    ) -> Result<Atom<'a>, EvalError> {
        let text = |index: usize| self.atom(&arguments[index], focus).map(Atom::into_text);
        let rounded = |index: usize, how| self.number(&arguments[index], focus).map(|number| number.rounded(how));
        Ok(match function {
            Function::True => Atom::Boolean(true),
            Function::False => Atom::Boolean(false),
            Function::Boolean => Atom::Boolean(self.truth(&arguments[0], focus)?),
            Function::Not => Atom::Boolean(!self.truth(&arguments[0], focus)?),
            Function::Contains => Atom::Boolean(text(0)?.contains(&*text(1)?)),
            Function::StartsWith => Atom::Boolean(text(0)?.starts_with(&*text(1)?)),

            Function::Position => Atom::Number(Number::count(focus.position)),
            Function::Last => Atom::Number(Number::count(focus.size)),
            Function::StringLength => Atom::Number(Number::count(text(0)?.chars().count())),
            Function::Number => {
                let atom = self.atom(&arguments[0], focus)?;
                // Text that a function has made is in the spelling that the expression's author meant.
                if arguments[0].as_path().is_some() {
                    self.refuse_two_readings(&atom, &arguments[0], focus)?;
                }
                Atom::Number(atom.number()?)
            }
            Function::Floor => Atom::Number(rounded(0, Rounding::Floor)?),
            Function::Ceiling => Atom::Number(rounded(0, Rounding::Ceiling)?),
            Function::Round => Atom::Number(rounded(0, Rounding::HalfUp)?),
            Function::Count | Function::Sum => {
                let mut total = Number::Integer(0);
                self.any_node(&arguments[0], focus, &mut |element| {
                    let part = match function {
                        Function::Count => Number::Integer(1),
                        _ => self.operand(&self.document.atom(element), &arguments[0], focus)?,
                    };
                    total = total.apply(Arithmetic::Add, part)?;
                    Ok(false)
                })?;
                Atom::Number(total)
            }

            Function::String => Atom::Text(text(0)?),
            Function::Name | Function::LocalName => {
                Atom::Text(self.first(&arguments[0], focus)?.map(|element| element.name()).unwrap_or_default())
            }
            Function::Concat => Atom::Text((0..arguments.len()).map(text).collect::<Result<String, _>>()?.into()),
            Function::NormalizeSpace => {
                Atom::Text(text(0)?.split_ascii_whitespace().collect::<Vec<_>>().join(" ").into())
            }
            Function::SubstringBefore => {
                let mark = text(1)?;
                part(text(0)?, |whole| whole.split_once(&*mark).map_or("", |(before, _)| before))
            }
            Function::SubstringAfter => {
                let mark = text(1)?;
                part(text(0)?, |whole| whole.split_once(&*mark).map_or("", |(_, after)| after))
            }
            Function::Substring => {
                let start = rounded(1, Rounding::HalfUp)?.to_f64();
                let end = match arguments.len() {
                    2 => f64::INFINITY,
                    _ => start + rounded(2, Rounding::HalfUp)?.to_f64(),
                };
                part(text(0)?, |whole| substring(whole, start, end))
            }
            Function::Translate => Atom::Text(translate(&text(0)?, &text(1)?, &text(2)?).into()),
        })
    }
}

fn part(whole: Cow<'_, str>, cut: impl Fn(&str) -> &str) -> Atom<'_> {
    Atom::Text(match whole {
        Cow::Borrowed(whole) => cut(whole).into(),
        Cow::Owned(whole) => cut(&whole).to_owned().into(),
    })
}

/// The characters from position `start` up to but not including `end`, counted from 1.
fn substring(text: &str, start: f64, end: f64) -> &str {
    let offset = |position: f64| text.char_indices().nth((position - 1.0) as usize).map_or(text.len(), |(at, _)| at);
    if start < end { &text[offset(start)..offset(end)] } else { "" }
}

fn translate(text: &str, from: &str, to: &str) -> String {
    text.chars()
        .filter_map(|c| from.chars().position(|old| old == c).map_or(Some(c), |at| to.chars().nth(at)))
        .collect()
}

//! Refuses text that plain XPath would take for NaN, for the wrong number or for true, so that no record is filtered,
//! passed or miscalculated in silence.

use super::atom::Atom;
use super::evaluate::{Evaluator, Focus};
use super::number::Number;
use super::syntax::{Comparison, Kind, Term};
use super::{EvalError, Record};
use crate::value::{FieldType, Value, excerpt};

impl<'a, R: Record<'a>> Evaluator<'a, R> {
    /// `atom`, which `term` gave, as an operand of arithmetic.
    #[inline]
    pub fn operand(&self, atom: &Atom, term: &'a Term, focus: Focus<'_, 'a, R>) -> Result<Number, EvalError> {
        match (atom, atom.number()?) {
            (Atom::Text(text), Number::Double(_)) => {
                Err(self.doubt(term, focus, text, "is not a plain number, such as 1249.90"))
            }
            (_, number) => self.refuse_two_readings(atom, term, focus).map(|()| number),
        }
    }

    #[inline]
    pub fn refuse_two_readings(&self, atom: &Atom, term: &'a Term, focus: Focus<'_, 'a, R>) -> Result<(), EvalError> {
        match atom {
            Atom::Text(text)
                if Value::Text(text).has_two_readings()
                    && !is_literal(term)
                    && self.document.record.is_written(|name| term.may_give(name)) =>
            {
                Err(self.doubt(term, focus, text, "may have a decimal point or a mark between thousands"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses an `atom` that is text, and does not spell what a comparison with `other` needs.
    #[inline]
    pub fn check_side(
        &self,
        atom: &Atom,
        how: Comparison,
        other: &Atom,
        term: &'a Term,
        focus: Focus<'_, 'a, R>,
    ) -> Result<(), EvalError> {
        let Atom::Text(text) = atom else { return Ok(()) };
        if !(how.is_ordering() || other.is_number() || other.is_date())
            || is_literal(term)
            || text.trim_ascii().is_empty()
        {
            return Ok(());
        }
        let may_be_dates = matches!(other.number()?, Number::Double(_) | Number::Absent) && !other.is_number();
        match may_be_dates.then(|| (atom.moment(), other.moment())) {
            Some((Some(_), _)) => Ok(()),
            Some((None, Some(_))) => Err(self.doubt(term, focus, text, "is not a plain date, such as 2027-01-25")),
            _ => self.operand(atom, term, focus).map(drop),
        }
    }

    /// `atom`, which `term` gave, with text read as a BOOLEAN.
    pub fn as_boolean(&self, atom: &Atom<'a>, term: &'a Term, focus: Focus<'_, 'a, R>) -> Result<Atom<'a>, EvalError> {
        let Atom::Text(text) = atom else { return Ok(atom.clone()) };
        match FieldType::Boolean.read(text).and_then(Value::without_text) {
            Some(value) => Ok(value.into()),
            None if is_literal(term) => Ok(atom.clone()),
            None => {
                let why = "is not true, false, yes, no, 1 or 0 (to ask whether it is filled, add `!= ''`)";
                Err(self.doubt(term, focus, text, why))
            }
        }
    }

    #[cold]
    fn doubt(&self, term: &'a Term, focus: Focus<'_, 'a, R>, text: &str, why: &str) -> EvalError {
        let place = self.field_in(term, focus).map(|name| format!(" in `{}`", excerpt(&name))).unwrap_or_default();
        EvalError::Doubtful(format!("`{}`{place} {why}", excerpt(text)).into())
    }

    /// The name of the first field that `term` reads.
    fn field_in(&self, term: &'a Term, focus: Focus<'_, 'a, R>) -> Option<String> {
        let own = self.first(term, focus).ok()?.map(|element| element.name().into_owned());
        own.or_else(|| term.operands().iter().find_map(|operand| self.field_in(operand, focus)))
    }
}

fn is_literal(term: &Term) -> bool {
    matches!(term.kind, Kind::Text(_))
}

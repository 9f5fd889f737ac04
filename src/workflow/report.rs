//! Collects the mistakes in one manifest, each at the key that it is about.

use crate::format::Problem;
use crate::manifest::{Diagnostic, Diagnostics, Document, Severity};
use crate::xpath::{self, Expression};

pub(super) struct Report<'a> {
    /// A stored revision has none.
    pub document: Option<&'a Document>,
    pub found: &'a mut Diagnostics,
}

impl Report<'_> {
    /// Whether the key was written, rather than left to its default.
    pub fn has(&self, pointer: &str) -> bool {
        self.document.is_some_and(|document| document.has(pointer))
    }

    pub fn error(&mut self, pointer: &str, message: impl Into<String>) -> &mut Diagnostic {
        self.add(Severity::Error, pointer, message)
    }

    pub fn warning(&mut self, pointer: &str, message: impl Into<String>) -> &mut Diagnostic {
        self.add(Severity::Warning, pointer, message)
    }

    pub fn add(&mut self, severity: Severity, pointer: &str, message: impl Into<String>) -> &mut Diagnostic {
        self.found.add(severity, self.document.map(|document| document.place(pointer)), message)
    }

    /// Refuses a key that is written where it would have no effect.
    pub fn only_with(&mut self, pointer: &str, applies: bool, condition: &str) {
        if !applies && self.has(pointer) {
            let key = pointer.rsplit('/').next().unwrap_or_default();
            let place = self.document.map(|document| document.key_place(pointer));
            let found = self.found.add(Severity::Error, place, format!("`{key}` works only with {condition}"));
            found.help(format!("remove `{key}`, or use {condition}"));
        }
    }

    pub fn in_expression(&mut self, severity: Severity, pointer: &str, error: xpath::Error) {
        let place = self.document.map(|document| document.place_within(pointer, error.span));
        self.found.add(severity, place, error.message).help(error.help);
    }

    /// `prefix` leads to what the problem's own pointer starts at.
    pub fn problem(&mut self, prefix: &str, problem: Problem) {
        let Problem { pointer, span, message, help, .. } = problem;
        let pointer = format!("{prefix}{pointer}");
        match span {
            Some(span) => self.in_expression(Severity::Error, &pointer, xpath::Error { span, message, help }),
            None => drop(self.error(&pointer, message).help(help)),
        }
    }

    pub fn expression(&mut self, pointer: &str, text: &str) -> Option<Expression> {
        Expression::parse(text).map_err(|error| self.in_expression(Severity::Error, pointer, error)).ok()
    }
}

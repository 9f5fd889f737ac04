//! Forms and query strings: reading what was sent, and the controls that send it.

use std::fmt::Display;
use std::str::FromStr;

use axum::RequestExt;
use axum::extract::{FromRequest, Request};
use maud::{Markup, html};
use url::form_urlencoded;

use super::paths;
use super::visit::Visit;
use crate::http::{App, Body, Problem, Result};
use crate::store;
use crate::value::excerpt;

/// The field that holds [`super::visit::Facts::proof`].
pub const PROOF: &str = "csrf";

/// Names with their values, in the order in which they came.
#[derive(Clone, Default)]
pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    pub fn all<'f>(&'f self, name: &str) -> impl Iterator<Item = &'f str> {
        self.0.iter().filter(move |(sent, _)| sent == name).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// A value that was sent, and not left empty.
    pub fn filled(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.is_empty())
    }

    pub fn read<T: FromStr>(&self, name: &str) -> store::Result<Option<T>> {
        self.read_with(name, |text| text.parse().ok())
    }

    pub fn read_with<T>(&self, name: &str, read: impl Fn(&str) -> Option<T>) -> store::Result<Option<T>> {
        let unreadable = |text| store::Error::Invalid(format!("`{}` is not a possible `{name}`", excerpt(text)));
        self.filled(name).map(|text| read(text.trim()).ok_or_else(|| unreadable(text))).transpose()
    }

    pub fn without(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|(name, _)| !names.contains(&name.as_str())).cloned().collect())
    }

    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.0.push((name.into(), value.to_string()));
        self
    }

    /// `path` with these as its query.
    pub fn on(&self, path: &str) -> String {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish();
        if query.is_empty() { path.into() } else { format!("{path}?{query}") }
    }

    /// Carries these on through a form.
    pub fn hidden(&self) -> Markup {
        html! { @for (name, value) in &self.0 { input type="hidden" name=(name) value=(value); } }
    }

    /// The page of the console that the form asks to return to.
    pub fn back(&self) -> &str {
        self.get("back").filter(|path| paths::is_own(path)).unwrap_or("/")
    }
}

/// A posted form, which a page of the visitor's own session held.
pub struct Form(pub Visit, pub Fields);

impl FromRequest<App> for Form {
    type Rejection = Problem;

    async fn from_request(mut request: Request, app: &App) -> Result<Self> {
        let visit: Visit = request.extract_parts_with_state(app).await?;
        let fields = Fields::parse(&Body::from_request(request, app).await?.0);
        visit.check_proof(fields.get(PROOF).unwrap_or_default())?;
        Ok(Self(visit, fields.without(&[PROOF])))
    }
}

impl Visit {
    pub fn proof_field(&self) -> Markup {
        html! { input type="hidden" name=(PROOF) value=(self.proof); }
    }

    /// A button that does its work at once, and comes back to this page. Only an OPERATOR sees it.
    pub fn action(&self, path: &str, label: &str) -> Markup {
        html! { @if self.operates() {
            form method="post" action=(path) {
                (self.proof_field())
                input type="hidden" name="back" value=(self.here());
                button.button { (label) }
            }
        } }
    }
}

/// A list to choose from. The choice with no value, which comes first, is called `none`.
pub fn select(name: &str, none: &str, choices: impl IntoIterator<Item = impl Display>, sent: &Fields) -> Markup {
    html! { select name=(name) {
        option value="" { (none) }
        @for choice in choices.into_iter().map(|choice| choice.to_string()) {
            option selected[sent.get(name) == Some(&choice)] { (choice) }
        }
    } }
}

pub fn priority(sent: &Fields) -> Markup {
    html! { label.field {
        span.name { "Priority" }
        input type="number" name="priority" min="0" max="10" value=(sent.get("priority").unwrap_or("0"));
        span.hint { "From 0 to 10, which goes first" }
    } }
}

pub fn not_before(sent: &Fields) -> Markup {
    html! { label.field {
        span.name { "Not before" }
        input name="not-before" value=[sent.get("not-before")] autocomplete="off";
        span.hint { "A time such as 2027-03-01T08:00, or a wait such as 2h" }
    } }
}

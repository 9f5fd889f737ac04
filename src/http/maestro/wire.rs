//! How the SDKs spell things, and the caller that only this protocol has.

use std::fmt::Display;
use std::sync::LazyLock;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::clock::Millis;
use crate::http::{App, Body, Json, Problem, Result, Worker};
use crate::manifest::listed;
use crate::process::Mask;
use crate::store::Role;
use crate::value::{excerpt, plain};

pub use crate::runner::ORGANIZATION;

pub type Answer = Result<Json<Value>>;

/// A JSON body, in which Python's `NaN` and `Infinity` are null. `CHECKED` is as for [`Json`].
pub struct Sent<T, const CHECKED: bool = true>(pub T);

impl<T: DeserializeOwned, const CHECKED: bool> FromRequest<App> for Sent<T, CHECKED> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        static STRING_OR_NON_NUMBER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?s-u)"(?:[^"\\]|\\.)*"?|NaN|-?Infinity"#).expect("the pattern is sound"));
        let Body(bytes) = Body::from_request(request, app).await?;
        let mend = |found: &Captures| if found[0][0] == b'"' { found[0].to_vec() } else { b"null".to_vec() };
        let parse = Json::<T, CHECKED>::parse;
        parse(&bytes).or_else(|_| parse(&STRING_OR_NON_NUMBER.replace_all(&bytes, mend))).map(Self)
    }
}

/// A query string, whose unknown parameters are passed over.
pub struct Window {
    days: Option<i64>,
    pub page: usize,
    pub size: Option<usize>,
}

impl FromRequestParts<App> for Window {
    type Rejection = Problem;

    fn from_request_parts(parts: &mut Parts, _: &App) -> impl Future<Output = Result<Self>> {
        #[derive(Deserialize)]
        struct Given {
            days: Option<i32>,
            page: Option<u32>,
            size: Option<u16>,
        }
        let given = axum::extract::Query::<Given>::try_from_uri(&parts.uri);
        std::future::ready(given.map_err(|rejection| Problem::invalid(rejection.body_text())).map(|given| Self {
            days: given.days.map(i64::from),
            page: given.page.unwrap_or(0) as usize,
            size: given.size.map(usize::from),
        }))
    }
}

impl Window {
    pub fn since(&self, now: Millis) -> Millis {
        self.days.map_or(0, |days| now - days * 86_400_000)
    }
}

/// A task or an operator. A BOT token from `tokens create` belongs to no automation that could vouch for it.
pub struct Trusted(pub Worker);

impl FromRequestParts<App> for Trusted {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let worker = Worker::from_request_parts(parts, app).await?;
        if worker.actor.holder.is_none() && worker.actor.role < Role::Operator {
            let message =
                format!("`{}` has the role BOT; this needs a task's own token or OPERATOR", worker.actor.name);
            return Err(Problem::new(StatusCode::FORBIDDEN, message));
        }
        Ok(Self(worker))
    }
}

/// One of `all`, by its name or, from C#, by its position. `None` for null.
pub fn choice<T: Display + Copy>(key: &str, given: &Value, all: &[T]) -> Result<Option<T>> {
    let found = match given {
        Value::Null => return Ok(None),
        Value::String(word) => all.iter().find(|choice| choice.to_string().eq_ignore_ascii_case(word)),
        number => number.as_u64().and_then(|position| all.get(position as usize)),
    };
    let wrong = || Problem::invalid(format!("`{key}` is {}; use {}", excerpt(&given.to_string()), listed(all, "or")));
    found.copied().map(Some).ok_or_else(wrong)
}

/// A bot outside a task sends null, 0 or `"None"`.
pub fn task_id(given: &Value) -> Option<i64> {
    plain(given).parse().ok()
}

pub fn hidden(mask: &Mask, mut members: Map<String, Value>) -> Map<String, Value> {
    mask.hide_in_object(&mut members);
    members
}

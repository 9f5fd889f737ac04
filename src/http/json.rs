//! JSON bodies. No number is changed on its way in: it is kept as it was written, or refused.

use axum::extract::{FromRequest, Request};
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use indexmap::IndexMap;
use indexmap::map::Entry;
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::openapi::{Input, Operation, Output, request_schema};
use super::{App, Body, Problem, Result};
use crate::manifest::Field;
use crate::store;
use crate::value::{FieldType, MAX_DEPTH, depth_of, excerpt, keeping_digits, rounded_numbers};

const MEDIA_TYPE: &str = "application/json";

/// A JSON body, whatever its declared type. `CHECKED` is false where its numbers go into [`Values`].
pub struct Json<T, const CHECKED: bool = true>(pub T);

/// A JSON body whose numbers are judged later, by a pool's schema.
pub type JsonWithValues<T> = Json<T, false>;

impl<T: DeserializeOwned, const CHECKED: bool> Json<T, CHECKED> {
    pub fn parse(bytes: &[u8]) -> Result<T> {
        let read = || {
            let text = str::from_utf8(bytes).map_err(|error| error.to_string())?.trim_start_matches('\u{feff}');
            inspect(text, CHECKED)?;
            let text = if text.is_empty() { "{}" } else { text };
            // Keeping track of the path is slow, so it is done only to word an error.
            serde_json::from_str(text).map_err(|error| {
                let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
                traced.err().map_or_else(|| error.to_string(), |error| error.to_string())
            })
        };
        read().map_err(|why| Problem::invalid(format!("the body is wrong: {why}")))
    }
}

impl<T: DeserializeOwned, const CHECKED: bool> FromRequest<App> for Json<T, CHECKED> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        Self::parse(&Body::from_request(request, app).await?.0).map(Self)
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        let mut bytes = Vec::with_capacity(1024);
        match serde_json::to_writer(&mut bytes, &self.0) {
            Ok(()) => ([(header::CONTENT_TYPE, HeaderValue::from_static(MEDIA_TYPE))], bytes).into_response(),
            Err(error) => Problem::internal(error).into_response(),
        }
    }
}

impl<T: JsonSchema, const CHECKED: bool> Input for Json<T, CHECKED> {
    fn describe(operation: &mut Operation) {
        operation.body(MEDIA_TYPE, &request_schema::<T>());
    }
}

impl<T: JsonSchema> Output for Json<T> {
    fn describe(operation: &mut Operation) {
        let schema = operation.response_schema::<T>();
        operation.answer(MEDIA_TYPE, &schema);
    }
}

/// An item's values, as they were written.
#[derive(Default, JsonSchema)]
pub struct Values(#[schemars(with = "Map<String, Value>")] IndexMap<String, Box<RawValue>>);

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

/// A plain map would keep the last value of a repeated key, which is a guess.
impl<'de> Visitor<'de> for Values {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = members.next_entry()? {
            match self.0.entry(key) {
                Entry::Vacant(free) => _ = free.insert(value),
                Entry::Occupied(taken) => {
                    return Err(A::Error::custom(format!("the key `{}` comes twice", excerpt(taken.key()))));
                }
            }
        }
        Ok(self)
    }
}

impl Values {
    /// A number for a DECIMAL or TEXT field goes on as its digits, so that none is lost and its scale is kept.
    pub fn read(&self, schema: &[Field]) -> store::Result<Map<String, Value>> {
        self.read_by(schema, false)
    }

    /// For a report, which must not be refused: a number that a double would change goes on as its digits.
    pub fn read_reported(&self, schema: &[Field]) -> store::Result<Map<String, Value>> {
        self.read_by(schema, true)
    }

    fn read_by(&self, schema: &[Field], keeps_digits: bool) -> store::Result<Map<String, Value>> {
        let read = |name: &str, json: &str| {
            let declared = schema.iter().find(|field| field.name == name).map(|field| field.field_type);
            let is_digits = json.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'.'));
            if is_digits && matches!(declared, Some(FieldType::Decimal | FieldType::Text)) {
                return Ok(json.into());
            }
            let is_exact = declared != Some(FieldType::Double);
            let json = if is_exact && keeps_digits { keeping_digits(json) } else { json.into() };
            inspect(&json, is_exact)?;
            serde_json::from_str(&json).map_err(|error| error.to_string())
        };
        let entries = self.0.iter().map(|(name, json)| match read(name, json.get()) {
            Ok(value) => Ok((name.clone(), value)),
            Err(why) => Err(store::Error::Invalid(format!("field `{}`: {why}", excerpt(name)))),
        });
        entries.collect()
    }
}

/// Refuses JSON that is nested too deep or, with `numbers`, holds one that a double would change.
fn inspect(json: &str, numbers: bool) -> Result<(), String> {
    if depth_of(json) > MAX_DEPTH {
        return Err(format!("it is nested more than {MAX_DEPTH} deep"));
    }
    match numbers.then(|| rounded_numbers(json).next()).flatten() {
        Some(span) => Err(format!("the number {} would be rounded; send it as a string", excerpt(&json[span]))),
        None => Ok(()),
    }
}

//! The parts of a request, each refused with a [`Problem`].

use std::fmt::Display;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures_util::{Stream, StreamExt};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::openapi::{Input, Operation, request_schema};
use super::{App, Problem, Result};
use crate::manifest::listed;
use crate::value::excerpt;

const LARGEST_BODY: u64 = 16 << 20;

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, app).await;
        path.map(|path| Self(path.0)).map_err(|rejection| Problem::invalid(rejection.body_text()))
    }
}

impl<T: JsonSchema> Input for Path<T> {
    fn describe(operation: &mut Operation) {
        operation.path_parameters(&request_schema::<T>());
    }
}

/// A query string. The schema of `T` says which parameters there are, and which are numbers, flags or repeated.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> Query<T> {
    fn parse(query: &str) -> Result<T, String> {
        let mut given = Map::new();
        let schema = if query.is_empty() { Value::Null } else { request_schema::<T>() };
        for (name, text) in url::form_urlencoded::parse(query.as_bytes()) {
            let Some(property) = schema["properties"].get(&*name) else {
                let known: Vec<_> = schema["properties"].as_object().into_iter().flat_map(Map::keys).collect();
                return Err(format!("there is no parameter `{}`; use {}", excerpt(&name), listed(&known, "or")));
            };
            let value = match property["type"].get(0).unwrap_or(&property["type"]).as_str() {
                Some("integer") => text.parse::<i64>().map_err(|_| format!("`{name}` must be a whole number"))?.into(),
                Some("boolean") => text.parse::<bool>().map_err(|_| format!("`{name}` must be true or false"))?.into(),
                Some("array") => Value::Array(vec![text.into()]),
                _ => text.into(),
            };
            match (given.get_mut(&*name), value) {
                (None, value) => drop(given.insert(name.into(), value)),
                (Some(Value::Array(earlier)), Value::Array(more)) => earlier.extend(more),
                (Some(_), _) => return Err(format!("`{name}` is given twice")),
            }
        }
        serde_path_to_error::deserialize(Value::Object(given)).map_err(|error| error.to_string())
    }
}

impl<T: DeserializeOwned + JsonSchema + Send> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    fn from_request_parts(parts: &mut Parts, _: &App) -> impl Future<Output = Result<Self>> {
        let parsed = Self::parse(parts.uri.query().unwrap_or_default());
        std::future::ready(parsed.map(Self).map_err(|why| Problem::invalid(format!("the query is wrong: {why}"))))
    }
}

impl<T: JsonSchema> Input for Query<T> {
    fn describe(operation: &mut Operation) {
        operation.query_parameters(&request_schema::<T>());
    }
}

/// A whole body of at most 16 MiB.
pub struct Body(pub Vec<u8>);

impl FromRequest<App> for Body {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        let mut bytes = Vec::new();
        receive(request.into_body(), LARGEST_BODY, &mut bytes).await?;
        Ok(Self(bytes))
    }
}

/// Copies a body of at most `limit` bytes. One that is announced as larger is refused unread.
pub async fn receive(body: axum::body::Body, limit: u64, into: impl AsyncWrite + Unpin) -> Result<()> {
    receive_chunks(body.size_hint().lower(), body.into_data_stream(), limit, into).await
}

pub async fn receive_chunks(
    announced: u64,
    mut chunks: impl Stream<Item = Result<Bytes, impl Display>> + Unpin,
    limit: u64,
    mut into: impl AsyncWrite + Unpin,
) -> Result<()> {
    let too_large = || {
        let message = format!("the body is over the limit of {} MiB; send it in parts", limit >> 20);
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    let unkept = |error| Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("cannot keep the body: {error}"));
    if announced > limit {
        return Err(too_large());
    }
    let mut left = limit;
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk
            .map_err(|error| Problem::new(StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive: {error}")))?;
        left = left.checked_sub(chunk.len() as u64).ok_or_else(too_large)?;
        into.write_all(&chunk).await.map_err(unkept)?;
    }
    into.flush().await.map_err(unkept)
}

//! A file that is sent as a request's body. It goes to disk as it comes, so memory does not grow with it.

use std::fmt::Display;
use std::fs::File;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::header;
use futures_util::Stream;
use serde_json::json;

use super::openapi::{Input, Operation};
use super::request::receive_chunks;
use super::{App, Problem, Result};

const LARGEST_UPLOAD: u64 = 1 << 30;

/// A whole file, with no name: it goes when it is closed.
pub struct Upload(pub File);

impl Upload {
    /// `announced` is the least size that the sender has said it has.
    pub async fn of(announced: u64, chunks: impl Stream<Item = Result<Bytes, impl Display>> + Unpin) -> Result<Self> {
        let mut file = tokio::fs::File::from_std(tempfile::tempfile()?);
        receive_chunks(announced, chunks, LARGEST_UPLOAD, &mut file).await?;
        Ok(Self(file.into_std().await))
    }
}

impl FromRequest<App> for Upload {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        if request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
            return Err(Problem::invalid("send the file itself as the body, not a form, as `curl --data-binary` does"));
        }
        Self::of(request.body().size_hint().lower(), request.into_body().into_data_stream()).await
    }
}

impl Input for Upload {
    fn describe(operation: &mut Operation) {
        operation.body("application/octet-stream", &json!({"type": "string", "format": "binary"}));
    }
}

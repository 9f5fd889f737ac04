//! A file that is sent as a request's body. It goes to disk as it comes, so memory does not grow with it.

use std::fs::File;

use axum::extract::{FromRequest, Request};
use axum::http::header;
use serde_json::json;

use super::openapi::{Input, Operation};
use super::request::receive;
use super::{App, Problem, Result};

const LARGEST_UPLOAD: u64 = 1 << 30;

/// A whole file, with no name: it goes when it is closed.
pub struct Upload(pub File);

impl FromRequest<App> for Upload {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        if request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
            return Err(Problem::invalid("send the file itself as the body, not a form, as `curl --data-binary` does"));
        }
        let mut file = tokio::fs::File::from_std(tempfile::tempfile()?);
        receive(request.into_body(), LARGEST_UPLOAD, &mut file).await?;
        Ok(Self(file.into_std().await))
    }
}

impl Input for Upload {
    fn describe(operation: &mut Operation) {
        operation.body("application/octet-stream", &json!({"type": "string", "format": "binary"}));
    }
}

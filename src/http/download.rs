//! Files that are sent while they are written, so that memory does not grow with them.

use std::io::{self, BufWriter, Write};

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::mpsc;

use super::openapi::{Operation, Output};
use super::{App, Problem, Result};
use crate::store::Store;

const CHUNK: usize = 64 << 10;

pub struct Csv {
    name: String,
    body: Body,
}

impl Csv {
    pub fn new(name: &str, body: impl Into<Body>) -> Self {
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter), "_");
        Self { name, body: body.into() }
    }

    pub async fn stream(
        app: App,
        name: &str,
        write: impl FnOnce(&Store, &mut dyn Write) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        Ok(Self::new(name, body(app, write).await?))
    }
}

/// A failure before the first chunk is a refusal. A later one breaks the connection, so that no client can take part of
/// a file for the whole.
pub async fn body(app: App, write: impl FnOnce(&Store, &mut dyn Write) -> Result<()> + Send + 'static) -> Result<Body> {
    let (sender, mut chunks) = mpsc::channel(2);
    tokio::spawn(async move {
        let mut out = BufWriter::with_capacity(CHUNK, Pipe(sender.clone()));
        let written = app.blocking(move |store| {
            let written = write(store, &mut out).and_then(|()| Ok(out.flush()?));
            drop(out.into_parts());
            written
        });
        if let Err(problem) = written.await {
            let _ = sender.send(Err(problem)).await;
        }
    });
    let first = chunks.recv().await.transpose()?;
    let rest = stream::poll_fn(move |context| chunks.poll_recv(context));
    let all = stream::iter(first.map(Ok)).chain(rest.map(|chunk| chunk.map_err(|problem: Problem| problem.message)));
    Ok(Body::from_stream(all))
}

struct Pipe(mpsc::Sender<Result<Bytes>>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl IntoResponse for Csv {
    fn into_response(self) -> Response {
        let disposition = format!("attachment; filename=\"{}.csv\"", self.name);
        ([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], [(header::CONTENT_DISPOSITION, disposition)], self.body)
            .into_response()
    }
}

impl Output for Csv {
    fn describe(operation: &mut Operation) {
        operation.answer("text/csv", &json!({"type": "string"}));
    }
}

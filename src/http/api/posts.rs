//! What bots posted and uploaded.

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::page::{Page, Paging};
use crate::http::openapi::{Operation, Output};
use crate::http::{App, Json, Path, Query, Result, Viewer};
use crate::store::{self, Artifact, Db, Post};

const MEDIA_TYPE: &str = "application/octet-stream";

type Rows<T> = fn(&Db, Option<i64>, i64, usize) -> store::Result<Vec<T>>;

#[derive(Deserialize, JsonSchema)]
pub struct Scope {
    /// Only this task's.
    task: Option<i64>,
    #[serde(flatten)]
    paging: Paging,
}

impl Scope {
    async fn page<T: Send + 'static>(self, app: &App, id: fn(&T) -> i64, rows: Rows<T>) -> Result<Json<Page<T>>> {
        let Self { task, paging } = self;
        let page = app.read(move |db| {
            task.map(|id| db.task(id)).transpose()?;
            paging.page(id, |after, size| rows(db, task, after.unwrap_or(0), size))
        });
        page.await.map(Json)
    }
}

pub async fn list(State(app): State<App>, _: Viewer, Query(scope): Query<Scope>) -> Result<Json<Page<Post>>> {
    scope.page(&app, |post: &Post| post.id, |db, task, after, size| db.posts(task, after, size)).await
}

pub async fn artifacts(State(app): State<App>, _: Viewer, Query(scope): Query<Scope>) -> Result<Json<Page<Artifact>>> {
    scope.page(&app, |file: &Artifact| file.id, |db, task, after, size| db.artifacts(task, after, size)).await
}

pub async fn download(State(app): State<App>, _: Viewer, Path(id): Path<i64>) -> Result<Download> {
    Download::of(app, id).await
}

/// An artifact's file, read a chunk at a time. A browser saves it, whatever it holds.
pub struct Download(App, Artifact);

impl Download {
    pub async fn of(app: App, id: i64) -> Result<Self> {
        let artifact = app.read(move |db| db.artifact(id)).await?;
        Ok(Self(app, artifact))
    }
}

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        let Self(app, Artifact { id, size, file_name, .. }) = self;
        let chunks = stream::try_unfold(0, move |offset| {
            let app = app.clone();
            async move {
                if offset >= size {
                    return Ok::<_, store::Error>(None);
                }
                let chunk = app.store.read_async(move |db| db.artifact_chunk(id, offset)).await?;
                let next = offset + chunk.len() as i64;
                Ok(Some((chunk, next)))
            }
        });
        let name = url::form_urlencoded::byte_serialize(file_name.as_bytes()).collect::<String>().replace('+', "%20");
        let headers = [
            (header::CONTENT_TYPE, MEDIA_TYPE.to_owned()),
            (header::CONTENT_LENGTH, size.to_string()),
            (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        ];
        (headers, Body::from_stream(chunks)).into_response()
    }
}

impl Output for Download {
    fn describe(operation: &mut Operation) {
        operation.answer(MEDIA_TYPE, &json!({"type": "string", "format": "binary"}));
    }
}

//! Artifacts, and the files that come with an error. An upload goes into the store as it arrives.

use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{FromRequest, Multipart, Request, State};
use axum::http::{StatusCode, header};
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{Answer, ORGANIZATION, Sent, Window, task_id};
use crate::http::{App, Json, Path, Problem, Result, Viewer, Worker};
use crate::process::Mask;
use crate::store::{Artifact, ArtifactKind, LARGEST_ARTIFACT, NewArtifact};
use crate::value::plain;

/// With room for the form around the file.
pub const LARGEST_UPLOAD: usize = LARGEST_ARTIFACT + (64 << 10);
const CHUNK: usize = 1 << 20;
const LARGEST_PAGE: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Announcement {
    task_id: Value,
    name: Value,
    filename: Value,
}

fn shown(artifact: &Artifact) -> Value {
    json!({
        "id": artifact.id,
        "type": "RESULT",
        "taskId": artifact.task.unwrap_or(0),
        "taskName": artifact.automation,
        "name": artifact.name,
        "fileName": artifact.file_name,
        "dateCreation": artifact.created_at,
        "organizationId": 1,
        "organizationLabel": ORGANIZATION,
        "user": artifact.user,
        "storageFileName": artifact.file_name,
        "storageFilePath": format!("/api/v2/artifact/{}/file", artifact.id),
    })
}

pub async fn list(State(app): State<App>, _: Viewer, window: Window) -> Answer {
    let (page, size) = (window.page, window.size.unwrap_or(20).clamp(1, LARGEST_PAGE));
    let (artifacts, total) = app.read(move |db| db.results_since(window.since(db.now), page * size, size)).await?;
    let (content, pages) = (artifacts.iter().map(shown).collect::<Value>(), (total as usize).div_ceil(size));
    Ok(Json(json!({"content": content, "totalPages": pages, "totalElements": total, "number": page, "size": size})))
}

pub async fn read(State(app): State<App>, _: Viewer, Path(id): Path<i64>) -> Answer {
    Ok(Json(shown(&app.read(move |db| db.artifact(id)).await?)))
}

pub async fn announce(State(app): State<App>, worker: Worker, Sent(sent): Sent<Announcement>) -> Answer {
    let [name, file_name] = [&sent.name, &sent.filename].map(|given| worker.mask.hide(&plain(given)).into_owned());
    let file_name = if file_name.is_empty() { name.clone() } else { file_name };
    let new = NewArtifact { kind: ArtifactKind::Result, task: task_id(&sent.task_id), post: None, name, file_name };
    Ok(Json(shown(&app.write(worker.actor, move |tx, actor| tx.announce_artifact(&new, actor)).await?)))
}

pub async fn upload(State(app): State<App>, worker: Worker, Path(id): Path<i64>, mut form: Form) -> Answer {
    keep(&app, &worker, id, form.file().await?).await
}

pub async fn screenshot(State(app): State<App>, worker: Worker, Path(error): Path<i64>, form: Form) -> Answer {
    attach(&app, &worker, error, ArtifactKind::Screenshot, form).await
}

pub async fn attachment(State(app): State<App>, worker: Worker, Path(error): Path<i64>, form: Form) -> Answer {
    attach(&app, &worker, error, ArtifactKind::Attachment, form).await
}

async fn attach(app: &App, worker: &Worker, error: i64, kind: ArtifactKind, mut form: Form) -> Answer {
    let file = form.file().await?;
    let name = worker.mask.hide(file.file_name().unwrap_or_default()).into_owned();
    let new = NewArtifact { kind, task: None, post: Some(error), file_name: name.clone(), name };
    let artifact = app.write(worker.actor.clone(), move |tx, actor| tx.announce_artifact(&new, actor)).await?;
    keep(app, worker, artifact.id, file).await
}

/// A form whose first part is the file. One that is announced as too large is refused unread.
pub struct Form(Multipart);

impl FromRequest<App> for Form {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let length =
            request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
        if length > Some(LARGEST_UPLOAD) {
            return Err(too_large());
        }
        Multipart::from_request(request, app).await.map(Self).map_err(|refusal| Problem::invalid(refusal.body_text()))
    }
}

impl Form {
    async fn file(&mut self) -> Result<Field<'_>> {
        let first = self.0.next_field().await.map_err(|error| broken(&error))?;
        (first.filter(|part| part.name() == Some("file")))
            .ok_or_else(|| Problem::invalid("an upload is a form with one part, named `file`"))
    }
}

fn too_large() -> Problem {
    let message = format!("the file is over the limit of {} MiB for an artifact", LARGEST_ARTIFACT >> 20);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}

fn broken(error: &MultipartError) -> Problem {
    match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => too_large(),
        _ => Problem::invalid(format!("the upload did not arrive whole: {}", error.body_text())),
    }
}

async fn keep(app: &App, worker: &Worker, id: i64, file: Field<'_>) -> Answer {
    app.write(worker.actor.clone(), move |tx, actor| tx.begin_upload(id, actor)).await?;
    if let Err(problem) = copy(app, worker, id, file).await {
        app.store.write(move |tx| tx.remove_artifacts(&[id])).await?;
        return Err(problem);
    }
    Ok(Json(shown(&app.write(worker.actor.clone(), move |tx, _| tx.complete_upload(id)).await?)))
}

async fn copy(app: &App, worker: &Worker, id: i64, mut file: Field<'_>) -> Result<()> {
    let (mut masked, mut size, mut is_last) = (None, 0, false);
    while !is_last {
        let mut chunk = Vec::new();
        while chunk.len() < CHUNK && !is_last {
            let piece = file.chunk().await.map_err(|error| broken(&error))?;
            is_last = piece.is_none();
            chunk.extend_from_slice(&piece.unwrap_or_default());
        }
        size += chunk.len();
        if size > LARGEST_ARTIFACT {
            return Err(too_large());
        }
        // Text has no NUL. Any other file would be broken by a change.
        let mask_for = |start: &[u8]| if start.contains(&0) { Mask::default() } else { worker.mask.distinctive() };
        let masked = masked.get_or_insert_with(|| mask_for(&chunk).stream());
        let mut bytes = masked.push(&chunk).to_vec();
        if is_last {
            bytes.extend_from_slice(masked.finish());
        }
        if !bytes.is_empty() {
            app.write(worker.actor.clone(), move |tx, _| tx.append_to_upload(id, &bytes)).await?;
        }
    }
    Ok(())
}

//! Alerts, messages and errors. Nothing is sent from here: each becomes an event, for an automation to pass on.

use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Map, Value, json};

use super::wire::{Answer, Sent, choice, hidden, task_id};
use crate::http::{App, Json, Result, Worker};
use crate::store::{NewPost, PostKind};
use crate::value::plain;

/// Keeps a post, and answers with what was sent. Each detail is named with the keys that it may have come under.
async fn keep(
    app: &App,
    Worker { actor, mask }: Worker,
    kind: PostKind,
    sent: Map<String, Value>,
    details: &[(&str, &[&str])],
) -> Answer {
    let given = |keys: &[&str]| keys.iter().find_map(|key| sent.get(*key)).cloned().unwrap_or_default();
    let post = NewPost {
        kind,
        task: task_id(&given(&["taskId"])),
        message: mask.hide(&plain(&given(&["message", "subject"]))).into_owned(),
        details: hidden(&mask, details.iter().map(|(name, keys)| ((*name).into(), given(keys))).collect()),
    };
    let post = app.write(actor, move |tx, actor| tx.add_post(&post, actor)).await?;
    let mut answer = Value::from(sent);
    (answer["id"], answer["taskId"], answer["date"]) = (json!(post.id), json!(post.task.unwrap_or(0)), json!(post.at));
    Ok(Json(answer))
}

/// Spells `type` as a word. The first one stands in for none.
fn with_type(mut sent: Map<String, Value>, words: &[&str]) -> Result<Map<String, Value>> {
    let word = choice("type", sent.get("type").unwrap_or(&Value::Null), words)?.unwrap_or(words[0]);
    sent.insert("type".into(), word.into());
    Ok(sent)
}

pub async fn alert(State(app): State<App>, worker: Worker, Sent(sent): Sent<Map<String, Value>>) -> Answer {
    let sent = with_type(sent, &["INFO", "WARN", "ERROR"])?;
    keep(&app, worker, PostKind::Alert, sent, &[("title", &["title"]), ("level", &["type"])]).await
}

pub async fn message(State(app): State<App>, worker: Worker, Sent(sent): Sent<Map<String, Value>>) -> Answer {
    let details: &[(_, &[_])] = &[
        ("body", &["body"]),
        ("format", &["type"]),
        ("emails", &["emails"]),
        ("logins", &["logins"]),
        ("group", &["group", "groups"]),
    ];
    keep(&app, worker, PostKind::Message, with_type(sent, &["TEXT", "HTML"])?, details).await
}

pub async fn error(
    State(app): State<App>,
    worker: Worker,
    Sent(sent): Sent<Map<String, Value>>,
) -> Result<(StatusCode, Json<Value>)> {
    let details: &[(_, &[_])] =
        &[("exception", &["type"]), ("stackTrace", &["stackTrace"]), ("language", &["language"]), ("tags", &["tags"])];
    Ok((StatusCode::CREATED, keep(&app, worker, PostKind::Error, sent, details).await?))
}

//! Credentials. One route alone gives a secret out, and the caller's mask learns each one that passes either way.

use axum::extract::State;
use axum::http::StatusCode;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{Answer, Sent, Trusted};
use crate::http::{App, Json, Path, Problem, Result, Worker};
use crate::runner::secrets;
use crate::store::Error;
use crate::value::{excerpt, plain};

#[derive(Deserialize)]
pub struct Credential {
    #[serde(default)]
    label: String,
    secrets: Vec<Secret>,
}

#[derive(Deserialize)]
pub struct Secret {
    key: String,
    #[serde(default)]
    value: Value,
}

pub async fn reveal(
    State(app): State<App>,
    Trusted(Worker { actor, mask }): Trusted,
    Path((label, key)): Path<(String, String)>,
) -> Result<String> {
    let secret = app.read(move |db| {
        let found = match db.credential_for(&label, &actor)? {
            Some(declared) => (declared.secrets.get(&key).map(secrets::read))
                .map(|read| read.map_err(|error| Error::Conflict(error.to_string()))),
            None => db.sealed_secrets(&label)?.iter().find(|sealed| sealed.key == key).map(|sealed| db.unseal(sealed)),
        };
        let missing = || format!("the credential `{}` has no key `{}`", excerpt(&label), excerpt(&key));
        found.unwrap_or_else(|| Err(Error::NotFound(missing())))
    });
    secret.await.inspect(|secret| mask.learn([secret]))
}

/// The SDK sends this list back to change one entry. A null value keeps a secret, so no stale one overwrites a newer.
pub async fn keys(State(app): State<App>, Trusted(worker): Trusted, Path(label): Path<String>) -> Answer {
    let name = label.clone();
    let (declared, sealed) =
        app.read(move |db| Ok((db.credential_for(&name, &worker.actor)?, db.sealed_secrets(&name)?))).await?;
    let secrets: Vec<_> = match declared {
        Some(declared) => declared.secrets.keys().map(|key| json!({"key": key, "value": null, "valid": true})).collect(),
        None => (sealed.iter())
            .map(|it| json!({"key": it.key, "value": null, "valid": true, "changedBy": it.changed_by, "changedAt": it.changed_at}))
            .collect(),
    };
    if secrets.is_empty() {
        // A release of the JavaScript SDK goes on to create the credential only after these very words.
        return Err(Problem::new(StatusCode::NOT_FOUND, "credential not found"));
    }
    Ok(Json(json!({"label": label, "secrets": secrets})))
}

async fn store(app: &App, worker: Worker, label: String, secrets: Vec<Secret>, only: bool) -> Answer {
    let entry = |Secret { key, value }| (key, (!value.is_null()).then(|| plain(&value)));
    let secrets: IndexMap<_, _> = secrets.into_iter().map(entry).collect();
    // Even if they are refused, since the bot's error may then repeat them.
    worker.mask.learn(secrets.values().flatten());
    let answer = json!({"label": label});
    app.write(worker.actor, move |tx, actor| tx.set_secrets(&label, &secrets, only, actor)).await?;
    Ok(Json(answer))
}

/// Removes nothing: the SDK also comes here when its look-up of an existing credential has failed.
pub async fn create(State(app): State<App>, Trusted(worker): Trusted, Sent(sent): Sent<Credential>) -> Answer {
    store(&app, worker, sent.label, sent.secrets, false).await
}

pub async fn replace(
    State(app): State<App>,
    Trusted(worker): Trusted,
    Path(label): Path<String>,
    Sent(sent): Sent<Credential>,
) -> Answer {
    store(&app, worker, label, sent.secrets, true).await
}

pub async fn set(
    State(app): State<App>,
    Trusted(worker): Trusted,
    Path(label): Path<String>,
    Sent(secret): Sent<Secret>,
) -> Answer {
    store(&app, worker, label, vec![secret], false).await
}

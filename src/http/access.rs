//! Who is calling. A handler names the role that it needs by the extractor that it takes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use parking_lot::Mutex;

use super::openapi::{Input, Operation};
use super::{App, Problem, Result};
use crate::process::Mask;
use crate::runner::secrets;
use crate::store::{Actor, Role};

/// How long a worker is remembered while the store is quiet. Only a secret's file can change meanwhile.
const MEMORY: Duration = Duration::from_secs(1);

/// The bearer token, or the one in the header that the BotCity SDK sends.
pub(super) fn token(headers: &HeaderMap) -> Result<&str> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let bearer = text(header::AUTHORIZATION.as_str())
        .and_then(|value| value.split_once(' '))
        .and_then(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer").then_some(token));
    bearer.or_else(|| text("token")).map(str::trim).ok_or_else(|| {
        let advice = "send `Authorization: Bearer TOKEN`, with one from `nightdesk tokens create`";
        Problem::new(StatusCode::UNAUTHORIZED, format!("this route needs a token; {advice}"))
    })
}

pub(super) fn unknown_token() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "the token is unknown, was revoked, or ended with its task")
}

impl App {
    /// Whose token this is, if it is good now and has at least `role`.
    pub async fn authenticate(&self, token: &str, role: Role) -> Result<Actor> {
        let token = token.to_owned();
        let actor = self.read(move |db| db.authenticate(&token)).await?.ok_or_else(unknown_token)?;
        if actor.role < role {
            let message = format!("`{}` has the role {}, and this needs {role}", actor.name, actor.role);
            return Err(Problem::new(StatusCode::FORBIDDEN, message));
        }
        Ok(actor)
    }
}

macro_rules! callers {
    ($($role:ident),*) => {$(
        /// A caller with at least this role.
        pub struct $role(pub Actor);

        impl FromRequestParts<App> for $role {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
                app.authenticate(token(&parts.headers)?, Role::$role).await.map(Self)
            }
        }

        impl Input for $role {
            fn describe(operation: &mut Operation) {
                operation.needs(Role::$role);
            }
        }
    )*};
}

callers!(Viewer, Bot, Operator);

/// A BOT that may be known from a moment ago, which spares a read. So its handler must do nothing but through
/// [`App::write`] or an exchange, which check the token again.
#[derive(Clone)]
pub struct Worker {
    pub actor: Actor,
    /// Hides every secret that the caller may know, its own token too.
    pub mask: Mask,
}

/// The workers that called since the store last signalled a change.
#[derive(Default)]
pub(super) struct Acquaintances(Mutex<(u64, ByToken)>);

type ByToken = HashMap<String, (Worker, Instant)>;

impl Acquaintances {
    fn recall(&self, token: &str, generation: u64) -> Option<Worker> {
        let (known_at, workers) = &*self.0.lock();
        let (worker, since) = workers.get(token)?;
        (*known_at == generation && since.elapsed() < MEMORY).then(|| worker.clone())
    }

    fn remember(&self, token: String, worker: Worker, generation: u64) {
        let (known_at, workers) = &mut *self.0.lock();
        if std::mem::replace(known_at, generation) != generation {
            workers.clear();
        }
        workers.insert(token, (worker, Instant::now()));
    }
}

impl FromRequestParts<App> for Worker {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let (token, generation) = (token(&parts.headers)?, app.store.changes().generation());
        if let Some(worker) = app.acquaintances.recall(token, generation) {
            return Ok(worker);
        }
        let (actor, own) = (app.authenticate(token, Role::Bot).await?, token.to_owned());
        let caller = actor.clone();
        let mask = app.read(move |db| secrets::mask_of(db, &caller, &own)).await?;
        let worker = Self { actor, mask };
        app.acquaintances.remember(token.to_owned(), worker.clone(), generation);
        Ok(worker)
    }
}

impl Input for Worker {
    fn describe(operation: &mut Operation) {
        Bot::describe(operation);
    }
}

//! One request of someone who is signed in, and the two ways to answer it: with a page, or by leading on to one.

use std::ops::Deref;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};

use super::cookies::{Cookies, NOTICE};
use super::form::Fields;
use super::layout::Page;
use super::text::shortened;
use crate::clock::Millis;
use crate::http::{App, Problem, Result};
use crate::store::{self, Actor, Db, Role, Tx};

const NOTICE_LIFE: Millis = 60_000;
/// In characters, each of which may take twelve of a cookie's 4,096 bytes.
const LONGEST_NOTICE: usize = 300;

#[derive(Clone)]
pub struct Visit(Arc<Facts>);

pub struct Facts {
    pub app: App,
    pub actor: Actor,
    pub cookies: Cookies,
    /// What each form carries, to prove that a page of this session held it.
    pub proof: String,
    pub uri: Uri,
    pub query: Fields,
    pub now: Millis,
    pub zone: TimeZone,
}

impl Deref for Visit {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.0
    }
}

impl Visit {
    /// `None` unless the session is good.
    pub async fn begin(app: App, session: String, cookies: Cookies, uri: Uri) -> Result<Option<Self>> {
        let proof = hex::encode(Sha256::digest(format!("form of {session}")));
        let read = move |db: &Db| Ok((db.session(&session)?, db.now, db.workflow()?.time_zone().clone()));
        let (actor, now, zone) = app.read(read).await?;
        let query = Fields::parse(uri.query().unwrap_or_default().as_bytes());
        Ok(actor.map(|actor| Self(Arc::new(Facts { app, actor, cookies, proof, uri, query, now, zone }))))
    }

    pub fn may(&self, role: Role) -> bool {
        self.actor.role >= role
    }

    pub fn operates(&self) -> bool {
        self.may(Role::Operator)
    }

    pub fn check_proof(&self, given: &str) -> Result<()> {
        // Digests are compared, so that the time this takes tells nothing.
        if Sha256::digest(given) == Sha256::digest(&self.proof) {
            return Ok(());
        }
        let message = "the form is not of this session, so nothing was changed; go back, reload the page and try again";
        Err(Problem::new(StatusCode::FORBIDDEN, message))
    }

    /// This page's path and query.
    pub fn here(&self) -> &str {
        self.uri.path_and_query().map_or("/", |path| path.as_str())
    }

    /// Makes a page from one view of the store.
    pub async fn show(
        &self,
        make: impl FnOnce(&Db, &Self) -> store::Result<Page> + Send + 'static,
    ) -> Result<Response> {
        let visit = self.clone();
        let notice = self.cookies.get(NOTICE).filter(|_| !self.cookies.is_refresh);
        let seen = notice.as_ref().map(|_| self.cookies.clear(NOTICE));
        let page = self.app.read(move |db| Ok(make(db, &visit)?.render(&visit, notice.as_deref()))).await?;
        Ok((seen, page).into_response())
    }

    pub async fn write<T: Send + 'static>(
        &self,
        change: impl Fn(&mut Tx, &Actor) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.app.write(self.actor.clone(), change).await
    }

    /// Answers a form that worked, so that reloading cannot send it again.
    pub fn lead_to(&self, path: &str, notice: &str) -> Response {
        (self.cookies.set(NOTICE, &shortened(notice, LONGEST_NOTICE), NOTICE_LIFE), Redirect::to(path)).into_response()
    }
}

impl FromRequestParts<App> for Visit {
    type Rejection = Problem;

    fn from_request_parts(parts: &mut Parts, _: &App) -> impl Future<Output = Result<Self>> {
        std::future::ready(
            parts.extensions.get().cloned().ok_or_else(|| Problem::internal("a page is outside the gate")),
        )
    }
}

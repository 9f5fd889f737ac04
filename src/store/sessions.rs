//! The console's sessions, and the one-time links that start one. As with tokens, only digests are stored.
//!
//! A session that was started with a token is good only while that token is.

use super::sql::args;
use super::tokens::{digest, new_secret};
use super::{Actor, Db, Result, Tx};
use crate::clock::Millis;

pub const SESSION_LIFE: Millis = 12 * 3_600_000;
pub const LINK_LIFE: Millis = 10 * 60_000;

const SESSION: &str = "SESSION";
const LINK: &str = "LINK";

impl Db<'_> {
    /// Whose session this is, if it has not ended.
    pub fn session(&self, secret: &str) -> Result<Option<Actor>> {
        self.bearer_of(SESSION, secret)
    }

    /// Whom this link would sign in, if it is still good.
    pub fn link(&self, secret: &str) -> Result<Option<Actor>> {
        self.bearer_of(LINK, secret)
    }

    fn bearer_of(&self, kind: &str, secret: &str) -> Result<Option<Actor>> {
        let sql = "SELECT sessions.name, sessions.role, token FROM sessions LEFT JOIN tokens ON tokens.id = token
                   WHERE sessions.digest = ?1 AND kind = ?2 AND expires_at > ?3 AND revoked_at IS NULL";
        let found = self.one(sql, args![digest(secret), kind, self.now])?;
        Ok(found.map(|(name, role, token)| Actor { name, role, token, holder: None }))
    }
}

impl Tx<'_> {
    /// Returns the secret of a link that signs in once, as `actor`.
    pub fn create_link(&mut self, actor: &Actor) -> Result<String> {
        self.issue(LINK, actor, LINK_LIFE)
    }

    /// Uses a link up. Returns the secret of its session, if it was good.
    pub fn sign_in_with_link(&mut self, link: &str) -> Result<Option<String>> {
        let Some(actor) = self.link(link)? else { return Ok(None) };
        self.sign_out(link)?;
        self.issue(SESSION, &actor, SESSION_LIFE).map(Some)
    }

    /// Returns the secret of a new session, if the token is good. A task's is not: its session would outlive it.
    pub fn sign_in_with_token(&mut self, token: &str) -> Result<Option<String>> {
        let actor = self.authenticate(token)?.filter(|actor| actor.holder.is_none());
        actor.map(|actor| self.issue(SESSION, &actor, SESSION_LIFE)).transpose()
    }

    pub fn sign_out(&mut self, secret: &str) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE digest = ?1", args![digest(secret)]).map(drop)
    }

    fn issue(&self, kind: &str, actor: &Actor, life: Millis) -> Result<String> {
        self.execute("DELETE FROM sessions WHERE expires_at <= ?1", args![self.now])?;
        let secret = new_secret()?;
        self.execute(
            "INSERT INTO sessions (digest, kind, name, role, token, expires_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            args![digest(&secret), kind, actor.name, actor.role, actor.token, self.now + life],
        )?;
        Ok(secret)
    }
}

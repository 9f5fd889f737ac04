//! Tokens for HTTP. Only their digests are stored. A task's token lives in its worker's row, and goes with it.

use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::sql::{args, record};
use super::workers::WORKERS;
use super::{Actor, Db, Error, Holder, Result, Role, Tx};
use crate::clock::Timestamp;

record! {
    #[derive(Debug, Serialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    pub struct Token {
        pub id: i64,
        pub name: String,
        pub role: Role,
        pub created_at: Timestamp,
        pub created_by: String,
        pub revoked_at: Option<Timestamp>,
    }
}

pub(super) fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// A new secret of 192 random bits. Its prefix lets a secret scanner know it.
pub(super) fn new_secret() -> Result<String> {
    Ok(format!("nd_{}", hex::encode(super::cipher::random::<24>()?)))
}

impl Db<'_> {
    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.all(&format!("SELECT {} FROM tokens ORDER BY id", Token::COLUMNS), &[])
    }

    /// Whose token this is, if it is good.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Actor>> {
        let digest = digest(secret);
        let sql = "SELECT id, name, role FROM tokens WHERE digest = ?1 AND revoked_at IS NULL";
        if let Some((id, name, role)) = self.one(sql, args![digest])? {
            return Ok(Some(Actor { name, role, token: Some(id), holder: None }));
        }
        let sql = &format!("SELECT workers.id, task, automation FROM {WORKERS} WHERE token_digest = ?1");
        let worker = self.one::<(i64, i64, String)>(sql, args![digest])?;
        Ok(worker.map(|(worker, task, automation)| Actor::of_task(&automation, Holder { task, worker })))
    }

    /// Checks that the token or task behind `actor` has not ended since it was authenticated.
    pub fn vouch_for(&self, actor: &Actor) -> Result<()> {
        let (sql, id, fate) = match (actor.token, actor.holder) {
            (Some(token), _) => ("SELECT id FROM tokens WHERE id = ?1 AND revoked_at IS NULL", token, "was revoked"),
            (_, Some(holder)) => ("SELECT id FROM workers WHERE id = ?1", holder.worker, "has ended"),
            (None, None) => return Ok(()),
        };
        self.number(sql, args![id])?.map(drop).ok_or_else(|| Error::Expired(format!("`{}` {fate}", actor.name)))
    }
}

impl Tx<'_> {
    /// Returns the secret, which cannot be shown again.
    pub fn create_token(&mut self, name: &str, role: Role, actor: &Actor) -> Result<String> {
        if name.is_empty() || name.len() > 100 || name.contains(char::is_control) {
            return Err(Error::Invalid("a token's name is 1 to 100 printable characters".into()));
        }
        if self.number("SELECT id FROM tokens WHERE name = ?1 AND revoked_at IS NULL", args![name])?.is_some() {
            return Err(Error::Conflict(format!(
                "there is a token `{name}` already; revoke it, or choose another name"
            )));
        }
        let secret = new_secret()?;
        self.execute(
            "INSERT INTO tokens (id, name, role, digest, created_at, created_by) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            args![self.next_id("tokens")?, name, role, digest(&secret), self.now, actor.name],
        )?;
        Ok(secret)
    }

    pub fn revoke_token(&mut self, name: &str) -> Result<()> {
        let sql = "UPDATE tokens SET revoked_at = ?2 WHERE name = ?1 AND revoked_at IS NULL";
        if self.execute(sql, args![name, self.now])? == 0 {
            return Err(Error::NotFound(format!("there is no live token `{name}`; see `nightdesk tokens list`")));
        }
        self.wake();
        Ok(())
    }
}

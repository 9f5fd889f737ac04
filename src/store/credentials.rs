//! Unmanaged credentials, which are set through the API and stored sealed, and who may have any credential.
//!
//! All secrets of a store are under one key: a runner with another can neither read one nor add one.

use std::sync::Arc;

use indexmap::IndexMap;

use super::cipher::Cipher;
use super::sql::{args, record};
use super::{Actor, Db, Error, Result, Role, Tx};
use crate::clock::Timestamp;
use crate::value::excerpt;
use crate::workflow::{Credential, Workflow};

const LONGEST_NAME: usize = 255;
const LONGEST_SECRET: usize = 64 << 10;

record! {
    /// One secret of an unmanaged credential.
    pub struct Sealed {
        credential: String,
        pub key: String,
        bytes: Vec<u8>,
        pub changed_by: String,
        pub changed_at: Timestamp,
    }
}

fn place(credential: &str, key: &str) -> String {
    format!("{credential}\0{key}")
}

impl Sealed {
    fn open(&self, cipher: &Cipher) -> Result<String> {
        cipher.open(&place(&self.credential, &self.key), &self.bytes)
    }
}

impl Db<'_> {
    /// The revision that `actor` works under: for a task, the one that it began with.
    pub fn workflow_of(&self, actor: &Actor) -> Result<Arc<Workflow>> {
        let task = actor.holder.map(|own| self.task(own.task)).transpose()?;
        self.workflow_at(task.and_then(|task| task.revision).unwrap_or(self.revision))
    }

    /// The credentials that `actor` may have. `None` stands for all of them.
    fn credentials_of(&self, actor: &Actor) -> Result<Option<Vec<String>>> {
        let Some(own) = actor.holder else { return Ok((actor.role < Role::Operator).then(Vec::new)) };
        let (workflow, task) = (self.workflow_of(actor)?, self.task(own.task)?);
        Ok(Some(workflow.automation(&task.automation).map(|own| own.spec.credentials.clone()).unwrap_or_default()))
    }

    /// Checks that `actor` may have this credential. Gives its manifest, unless its secrets are the store's to keep.
    pub fn credential_for(&self, name: &str, actor: &Actor) -> Result<Option<Arc<Credential>>> {
        self.vouch_for(actor)?;
        if self.credentials_of(actor)?.is_some_and(|listed| !listed.iter().any(|listed| listed == name)) {
            return Err(Error::Forbidden(format!(
                "the credential `{}` is only for an OPERATOR, and for tasks whose automation lists it under `credentials`",
                excerpt(name)
            )));
        }
        Ok(self.workflow_of(actor)?.credential(name).filter(|declared| !declared.spec.unmanaged).cloned())
    }

    pub fn sealed_secrets(&self, credential: &str) -> Result<Vec<Sealed>> {
        self.all(
            &format!("SELECT {} FROM secrets WHERE credential = ?1 ORDER BY key", Sealed::COLUMNS),
            args![credential],
        )
    }

    pub fn unseal(&self, secret: &Sealed) -> Result<String> {
        secret.open(&Cipher::of(&self.shared.location, false)?)
    }

    /// The unmanaged secrets that `actor` could read here, so that they can be masked.
    pub fn secrets_open_to(&self, actor: &Actor) -> Result<Vec<String>> {
        let sealed: Vec<Sealed> = match self.credentials_of(actor)? {
            None => self.all(&format!("SELECT {} FROM secrets", Sealed::COLUMNS), &[])?,
            Some(listed) => {
                let each = listed.iter().map(|name| self.sealed_secrets(name)).collect::<Result<Vec<_>>>()?;
                each.into_iter().flatten().collect()
            }
        };
        let cipher = sealed.first().and_then(|_| Cipher::of(&self.shared.location, false).ok());
        Ok(sealed.iter().filter_map(|secret| secret.open(cipher.as_ref()?).ok()).collect())
    }
}

impl Tx<'_> {
    /// Sets these secrets of an unmanaged credential. One without a value stays as it is. With `only`, all others go.
    pub fn set_secrets(
        &mut self,
        credential: &str,
        secrets: &IndexMap<String, Option<String>>,
        only: bool,
        actor: &Actor,
    ) -> Result<()> {
        if self.credential_for(credential, actor)?.is_some() {
            return Err(Error::Conflict(format!(
                "a manifest says where the secrets of `{credential}` are; change them there, or make it `unmanaged: true`"
            )));
        }
        let is_name = |name: &str| (1..=LONGEST_NAME).contains(&name.len()) && !name.contains(char::is_control);
        if !is_name(credential) || !secrets.keys().all(|key| is_name(key)) {
            return Err(Error::Invalid(format!(
                "a credential's label and keys are 1 to {LONGEST_NAME} printable bytes"
            )));
        }
        for (key, value) in secrets {
            match value {
                Some(value) => self.set_secret(credential, key, value, actor)?,
                None if only => {}
                None => return Err(Error::Invalid(format!("the secret `{key}` has no value"))),
            }
        }
        if only {
            let kept: Vec<_> = secrets.keys().map(String::as_str).collect();
            self.execute("DELETE FROM secrets WHERE credential = ?1 AND NOT (key = ANY(?2))", args![credential, kept])?;
        }
        Ok(())
    }

    fn set_secret(&self, credential: &str, key: &str, value: &str, actor: &Actor) -> Result<()> {
        if value.len() > LONGEST_SECRET {
            return Err(Error::Invalid(format!("the secret `{key}` is longer than {} KiB", LONGEST_SECRET >> 10)));
        }
        let other: Option<Sealed> = self.one(&format!("SELECT {} FROM secrets LIMIT 1", Sealed::COLUMNS), &[])?;
        // This may create the key's file, which does no harm if the transaction is undone or run again.
        let cipher = Cipher::of(&self.shared.location, other.is_none())?;
        other.map(|other| other.open(&cipher)).transpose()?;
        let sql = "INSERT INTO secrets (credential, key, bytes, changed_by, changed_at) VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT (credential, key)
                   DO UPDATE SET bytes = excluded.bytes, changed_by = excluded.changed_by, changed_at = excluded.changed_at";
        let sealed = cipher.seal(&place(credential, key), value)?;
        self.execute(sql, args![credential, key, sealed, actor.name, self.now]).map(drop)
    }
}

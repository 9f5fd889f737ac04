//! Files that bots upload, kept in chunks so that any runner can serve them and none holds one whole.
//!
//! An artifact is announced, uploaded once, and only then complete. Until it is, no reader sees it.

use schemars::JsonSchema;
use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr};

use super::sql::{args, record, stored_as_text};
use super::{Actor, Db, Error, Result, Role, Tx};
use crate::clock::{Millis, Timestamp};

pub const LARGEST_ARTIFACT: usize = 256 << 20;
/// An upload that has not ended after this long never will.
const ABANDONED_AFTER: Millis = 24 * 3_600_000;
const LONGEST_FILE_NAME: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum ArtifactKind {
    Result,
    Screenshot,
    Attachment,
}

stored_as_text!(ArtifactKind);

record! {
    #[derive(Debug, Serialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    pub struct Artifact {
        pub id: i64,
        pub kind: ArtifactKind,
        pub task: Option<i64>,
        pub automation: Option<String> = "(SELECT automation FROM tasks WHERE tasks.id = artifacts.task)",
        /// The error that a screenshot or an attachment belongs to.
        pub post: Option<i64>,
        pub name: String,
        /// It holds no folder, and is safe to write to.
        pub file_name: String,
        /// In bytes.
        pub size: i64 = "coalesce(received, 0)",
        pub user: String = "actor",
        pub created_at: Timestamp,
    }
}

pub struct NewArtifact {
    pub kind: ArtifactKind,
    /// The task that the bot named, which need not exist.
    pub task: Option<i64>,
    pub post: Option<i64>,
    pub name: String,
    /// Any text, such as a path on the bot's machine.
    pub file_name: String,
}

/// The last part of a path, without what any system would read as more than a name. Its end is kept, for the extension.
fn base_name(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default();
    let name = name.replace(|character: char| character.is_control() || r#":*?"<>|"#.contains(character), "_");
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST_FILE_NAME))..];
    match name.trim_start_matches(['.', ' ', '-', '~']).trim_end_matches(['.', ' ']) {
        "" => "artifact".into(),
        name => name.into(),
    }
}

fn no_such_artifact(id: i64) -> Error {
    Error::NotFound(format!("there is no artifact {id}; see `nightdesk tasks artifacts`"))
}

fn select(condition: &str) -> String {
    format!("SELECT {} FROM artifacts WHERE {condition}", Artifact::COLUMNS)
}

impl Db<'_> {
    pub fn artifact(&self, id: i64) -> Result<Artifact> {
        self.one(&select("id = ?1 AND complete = 1"), args![id])?.ok_or_else(|| no_such_artifact(id))
    }

    /// Up to `limit` artifacts past the id `after`: those of one task, or everyone's.
    pub fn artifacts(&self, task: Option<i64>, after: i64, limit: usize) -> Result<Vec<Artifact>> {
        self.page_of_task(&select("complete + 0 = 1"), task, after, limit)
    }

    /// A page of the results from `since` on, latest first, and how many there are in all.
    pub fn results_since(&self, since: Millis, skip: usize, limit: usize) -> Result<(Vec<Artifact>, i64)> {
        let recent = "complete = 1 AND kind = 'RESULT' AND created_at >= ?1";
        let page = select(&format!("{recent} ORDER BY created_at DESC, id DESC LIMIT ?2 OFFSET ?3"));
        let total = self.number(&format!("SELECT count(*) FROM artifacts WHERE {recent}"), args![since])?;
        Ok((self.all(&page, args![since, limit, skip])?, total.unwrap_or(0)))
    }

    /// The chunk that starts at `offset`: 0, or where the one before it ended.
    pub fn artifact_chunk(&self, id: i64, offset: i64) -> Result<Vec<u8>> {
        self.one("SELECT bytes FROM artifact_chunks WHERE artifact = ?1 AND start = ?2", args![id, offset])?
            .ok_or_else(|| no_such_artifact(id))
    }

    fn announced_artifact(&self, id: i64) -> Result<Artifact> {
        self.one(&select("id = ?1"), args![id])?.ok_or_else(|| no_such_artifact(id))
    }
}

fn check_author(author: &str, what: &str, actor: &Actor) -> Result<()> {
    if author != actor.name && actor.role < Role::Operator {
        return Err(Error::Forbidden(format!("{what} was posted by `{author}`; nobody else can upload its file")));
    }
    Ok(())
}

impl Tx<'_> {
    pub fn announce_artifact(&mut self, new: &NewArtifact, actor: &Actor) -> Result<Artifact> {
        let abandoned = "SELECT id FROM artifacts WHERE complete = 0 AND created_at < ?1";
        self.remove_artifacts(&self.all(abandoned, args![self.now - ABANDONED_AFTER])?)?;
        let mut named = new.task;
        if let Some(post) = new.post.map(|id| self.post(id)).transpose()? {
            check_author(&post.user, &format!("error {}", post.id), actor)?;
            named = post.task;
        }
        let (id, task) = (self.next_id("artifacts")?, self.filed_under(named, actor)?.map(|task| task.id));
        self.execute(
            "INSERT INTO artifacts (id, kind, task, post, name, file_name, actor, created_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
            args![id, new.kind, task, new.post, new.name, base_name(&new.file_name), actor.name, self.now],
        )?;
        self.announced_artifact(id)
    }

    /// Reserves an announced artifact for one upload.
    pub fn begin_upload(&mut self, id: i64, actor: &Actor) -> Result<()> {
        check_author(&self.announced_artifact(id)?.user, &format!("artifact {id}"), actor)?;
        if self.execute("UPDATE artifacts SET received = 0 WHERE id = ?1 AND received IS NULL", args![id])? == 0 {
            return Err(Error::Conflict(format!("artifact {id} has its file already; post a new artifact")));
        }
        Ok(())
    }

    pub fn append_to_upload(&mut self, id: i64, bytes: &[u8]) -> Result<()> {
        let start = self.announced_artifact(id)?.size;
        self.execute(
            "INSERT INTO artifact_chunks (artifact, start, bytes) VALUES (?1, ?2, ?3)",
            args![id, start, bytes],
        )?;
        self.execute("UPDATE artifacts SET received = received + ?2 WHERE id = ?1", args![id, bytes.len()]).map(drop)
    }

    pub fn complete_upload(&mut self, id: i64) -> Result<Artifact> {
        self.execute("UPDATE artifacts SET complete = 1 WHERE id = ?1", args![id])?;
        self.artifact(id)
    }

    pub fn remove_artifacts(&self, ids: &[i64]) -> Result<()> {
        self.execute("DELETE FROM artifact_chunks WHERE artifact = ANY(?1)", args![ids])?;
        self.execute("DELETE FROM artifacts WHERE id = ANY(?1)", args![ids]).map(drop)
    }
}

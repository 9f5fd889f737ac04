//! What bots post: alerts, messages, errors and entries of their own logs. The first three raise an event.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use strum::{Display, EnumString, IntoStaticStr};

use super::sql::{args, record, stored_as_text};
use super::{Actor, Db, Error, Event, Result, Task, Tx};
use crate::clock::Timestamp;
use crate::manifest::EventType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum PostKind {
    Alert,
    Message,
    Error,
    Log,
}

stored_as_text!(PostKind);

record! {
    #[derive(Debug, Serialize, JsonSchema)]
    pub struct Post {
        pub id: i64,
        pub kind: PostKind,
        /// Null if it came from outside any task.
        pub task: Option<i64>,
        pub user: String = "actor",
        pub at: Timestamp,
        /// An alert's or an error's message, a message's subject, or the label of a log.
        pub message: String,
        /// All else that came with it. For a log, the entry's values.
        pub details: Map<String, Value>,
    }
}

pub struct NewPost {
    pub kind: PostKind,
    /// The task that the bot named, which need not exist.
    pub task: Option<i64>,
    pub message: String,
    pub details: Map<String, Value>,
}

#[derive(Clone, Copy)]
pub struct PostFilter {
    pub task: Option<i64>,
    /// The entries of logs, or else all other kinds.
    pub of_logs: bool,
    pub newest_first: bool,
}

impl Db<'_> {
    /// Up to `limit` matching posts past the id `after`.
    pub fn posts_past(&self, filter: PostFilter, after: Option<i64>, limit: usize) -> Result<Vec<Post>> {
        let (past, order, start) = if filter.newest_first { ("<", "DESC", i64::MAX) } else { (">", "", 0) };
        let kind = if filter.of_logs { "kind || '' = 'LOG'" } else { "kind <> 'LOG'" };
        let task = if filter.task.is_some() { "task = ?3" } else { "CAST(?3 AS BIGINT) IS NULL" };
        let sql = format!(
            "SELECT {} FROM posts WHERE {kind} AND {task} AND id {past} ?1 ORDER BY id {order} LIMIT ?2",
            Post::COLUMNS
        );
        self.all(&sql, args![after.unwrap_or(start), limit, filter.task])
    }

    pub fn post(&self, id: i64) -> Result<Post> {
        self.one(&format!("SELECT {} FROM posts WHERE id = ?1", Post::COLUMNS), args![id])?
            .ok_or_else(|| Error::NotFound(format!("there is no post {id}; see `nightdesk tasks posts`")))
    }

    /// Up to `limit` posts past the id `after`: those of one task, or everyone's.
    pub fn posts(&self, task: Option<i64>, after: i64, limit: usize) -> Result<Vec<Post>> {
        self.page_of_task(&format!("SELECT {} FROM posts WHERE 1 = 1", Post::COLUMNS), task, after, limit)
    }

    pub(super) fn page_of_task<T: super::sql::FromRow>(
        &self,
        select: &str,
        task: Option<i64>,
        after: i64,
        limit: usize,
    ) -> Result<Vec<T>> {
        let page = "id > ?1 ORDER BY id LIMIT ?2";
        match task {
            Some(task) => self.all(&format!("{select} AND task = ?3 AND {page}"), args![after, limit, task]),
            None => self.all(&format!("{select} AND {page}"), args![after, limit]),
        }
    }

    /// The task under which a post or an artifact is filed. A task can name only one that it steers.
    pub(super) fn filed_under(&self, named: Option<i64>, actor: &Actor) -> Result<Option<Task>> {
        self.vouch_for(actor)?;
        let named = match named.map(|id| self.task(id)) {
            Some(Err(Error::NotFound(_))) => None,
            found => found.transpose()?,
        };
        match actor.holder {
            Some(own) if !named.as_ref().is_some_and(|task| actor.steers(task)) => self.task(own.task).map(Some),
            _ => Ok(named),
        }
    }
}

impl Tx<'_> {
    pub fn add_post(&mut self, post: &NewPost, actor: &Actor) -> Result<Post> {
        let NewPost { kind, message, details, .. } = post;
        let (task, datapool) = self.filed_under(post.task, actor)?.map(|task| (task.id, task.datapool)).unzip();
        let id = self.next_id("posts")?;
        self.execute(
            "INSERT INTO posts (id, kind, task, actor, at, message, details) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            args![id, kind, task, actor.name, self.now, message, serde_json::to_string(details)?],
        )?;
        let event = match kind {
            PostKind::Alert => Some(EventType::BotAlert),
            PostKind::Message => Some(EventType::BotMessage),
            PostKind::Error => Some(EventType::BotError),
            PostKind::Log => None,
        };
        if let Some(event) = event {
            let details = details.clone().into_iter().chain([("post".to_owned(), id.into())]).collect();
            self.raise(Event { task, datapool: datapool.flatten(), details, ..Event::new(event, message.clone()) });
        }
        self.post(id)
    }
}

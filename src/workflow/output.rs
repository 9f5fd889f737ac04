//! An output, with its target resolved and its expressions parsed. They are not yet bound to a shape.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::report::Report;
use super::{Pool, Workflow};
use crate::manifest::{self, OutputFormat, Span, normalized, pointer_step};
use crate::xpath::Expression;

#[derive(Clone, Debug)]
pub struct Output {
    /// Its position in the manifest's `outputs`.
    pub index: usize,
    pub target: Target,
    pub when: Option<Expression>,
    /// The name `*` stands for every field of the record, and its expression is `.`.
    pub map: Option<Vec<(String, Expression)>>,
    pub priority: Option<Priority>,
    pub not_before: Option<NotBefore>,
}

#[derive(Clone, Debug)]
pub enum Target {
    Pool(Arc<Pool>),
    Directory { path: PathBuf, format: OutputFormat },
}

#[derive(Clone, Debug)]
pub enum Priority {
    Fixed(u8),
    Expression(Expression),
}

#[derive(Clone, Debug)]
pub enum NotBefore {
    After(Span),
    Expression(Expression),
}

impl Output {
    /// Every record as it is, into one pool.
    pub fn to_pool(pool: Arc<Pool>) -> Self {
        Self { index: 0, target: Target::Pool(pool), when: None, map: None, priority: None, not_before: None }
    }

    pub fn pool(&self) -> Option<&Arc<Pool>> {
        match &self.target {
            Target::Pool(pool) => Some(pool),
            Target::Directory { .. } => None,
        }
    }

    /// The pointer of one of its keys.
    pub(super) fn pointer(&self, key: &str) -> String {
        format!("/outputs/{}/{key}", self.index)
    }

    /// Leaves out those that lead nowhere, which is reported where references are checked.
    pub(super) fn compile_all(
        specs: &[manifest::Output],
        folder: &Path,
        workflow: &Workflow,
        report: &mut Report,
    ) -> Vec<Self> {
        let compile = |(index, spec): (usize, &manifest::Output)| {
            let mut parse = |key: &str, text: &str| report.expression(&format!("/outputs/{index}/{key}"), text);
            let when = spec.when.as_ref().and_then(|text| parse("when", text));
            let map = spec.map.as_ref().map(|map| {
                let entry = |(name, text): (&String, &String)| {
                    Some((name.clone(), parse(&format!("map/{}", pointer_step(name)), text)?))
                };
                map.iter().filter_map(entry).collect()
            });
            let priority = spec.priority.as_ref().and_then(|priority| match priority {
                manifest::Priority::Fixed(priority) => Some(Priority::Fixed(*priority)),
                manifest::Priority::Expression(text) => parse("priority", text).map(Priority::Expression),
            });
            let not_before = spec.not_before.as_ref().and_then(|not_before| match not_before {
                manifest::NotBefore::After(span) => Some(NotBefore::After(*span)),
                manifest::NotBefore::Expression(text) => parse("notBefore", text).map(NotBefore::Expression),
            });
            let target = match &spec.datapool {
                Some(name) => Target::Pool(workflow.pool(name)?.clone()),
                None => {
                    Target::Directory { path: normalized(&folder.join(spec.directory.as_ref()?)), format: spec.format }
                }
            };
            Some(Self { index, target, when, map, priority, not_before })
        };
        specs.iter().enumerate().filter_map(compile).collect()
    }
}

//! The rules for a Datapool, and for the Settings that send events to one.

use std::collections::HashSet;

use super::{Checker, fields, refuse_zero};
use crate::manifest::{self, Kind, Trigger, pointer_step};
use crate::value::FieldType;
use crate::workflow::report::Report;
use crate::workflow::{NodeKind, Output, Pool};

impl Checker<'_> {
    pub(super) fn pool(&self, pool: &Pool, report: &mut Report) {
        let spec = &pool.spec;
        if spec.trigger != Trigger::Never && spec.default_automation.is_none() {
            report
                .error("/trigger", format!("the trigger {} has no automation to start", spec.trigger))
                .help("add `defaultAutomation` with the name of an Automation");
        }
        refuse_zero(spec.item_max_processing_time, "/itemMaxProcessingTime", report);
        let mut names = HashSet::new();
        for (index, field) in spec.schema.iter().enumerate() {
            if !names.insert(&field.name) {
                let message = format!("the schema has two fields named `{}`", field.name);
                report.error(&format!("/schema/{index}/name"), message).help("rename or remove one of them");
            }
            let required = format!("/schema/{index}/required");
            if field.unique && !field.required && report.has(&required) {
                report.error(&required, "a `unique` field is always required").help("remove `required: false`");
            }
        }
        for key in ["uniqueScope", "onChange"].into_iter().filter(|_| !has_key(spec)) {
            if report.has(&format!("/{key}")) {
                report
                    .warning(&format!("/{key}"), format!("`{key}` has no effect, because the pool has no unique key"))
                    .help("mark the fields that identify an item with `unique: true`");
            }
        }
        if self.workflow.settings.events.as_ref().is_some_and(|events| events.datapool == pool.name) {
            events_fit(spec, report);
        }
        fields::of_pool(pool, report);
    }

    pub(super) fn settings(&self, settings: &manifest::Settings, report: &mut Report) {
        for (script_type, program) in &settings.script_handlers {
            let pointer = format!("/scriptHandlers/{}", pointer_step(script_type));
            if let Some(bare) = script_type.strip_prefix('.') {
                report.error(&pointer, "a script type is written without its dot").help(format!("write `{bare}`"));
            } else if program.is_empty() || (program.contains(' ') && !program.contains('/')) {
                report
                    .error(&pointer, format!("the handler for `{script_type}` must be just a program"))
                    .help("give its name or path here, and its options in the datasource's `args`");
            } else if self.workflow.handler_for(script_type)
                != Some(crate::workflow::resources::program(&self.workflow.settings_folder, program))
            {
                let message = format!("`{script_type}` has two handlers, as script types ignore case");
                report.error(&pointer, message).help("remove one of them");
            }
        }
    }

    pub(super) fn idle_pool(&self, spec: &manifest::Datapool, report: &mut Report) {
        let (graph, name) = (self.workflow.graph(), &spec.name);
        let position = graph.position(NodeKind::Datapool, name);
        if position.is_some_and(|node| graph.is_isolated(node) && graph.nodes[node].note.is_none()) {
            report.warning("/name", format!("nothing fills or drains the datapool `{name}`")).help(
                "name it in some `outputs` or give it a `defaultAutomation`, unless only commands and the API use it",
            );
        }
        let automation = spec.default_automation.as_ref().and_then(|name| self.document(Kind::Automation, name));
        if automation.is_some_and(|automation| !automation.has("/schedule")) && !report.has("/trigger") {
            report
                .warning("/defaultAutomation", format!("nothing starts this automation, as `{name}` has no trigger"))
                .help("add `trigger: NO_TASK_ACTIVE`, or `trigger: NEVER` if its tasks are started by hand");
        }
    }
}

fn has_key(pool: &manifest::Datapool) -> bool {
    pool.schema.iter().any(|field| field.unique)
}

/// Warns of each pool that would take the same records again when their source repeats them.
pub(super) fn warn_of_repeats(outputs: &[Output], why: &str, report: &mut Report) {
    for output in outputs {
        if let Some(pool) = output.pool().filter(|pool| !has_key(&pool.spec)) {
            let message = format!("{why}, and `{}` has no unique key to keep repeated records out", pool.name);
            let found = report.warning(&output.pointer("datapool"), message);
            found.help("in the pool's `schema`, mark the fields that identify a record with `unique: true`");
        }
    }
}

/// An event must never be refused, and only `type` and `message` are in every one.
fn events_fit(pool: &manifest::Datapool, report: &mut Report) {
    for (index, field) in pool.schema.iter().enumerate() {
        let always = matches!(field.name.as_str(), "type" | "message");
        let is_text = always || field.name == "datapool";
        let is_id = matches!(field.name.as_str(), "load" | "task" | "item");
        let fits = |from| fields::fits(from, field.field_type);
        if (field.is_required() && !always)
            || (is_text && field.field_type != FieldType::Text)
            || (is_id && !fits(FieldType::Integer))
        {
            report
                .error(
                    &format!("/schema/{index}"),
                    format!("this pool gets the events, which do not fit `{}`", field.name),
                )
                .help("every event has the TEXT fields `type` and `message`; require no other, or remove the schema");
        }
    }
}

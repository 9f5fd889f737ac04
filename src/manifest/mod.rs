//! Manifests: from YAML text to typed specs that know where each key was written.
//!
//! The specs are the one source of the JSON schemas and of the reference, so their doc comments are written for users.
//! A spec has passed its schema and no more: what needs a second key or a second manifest is checked by `workflow`.

mod automation;
mod choice;
mod conform;
mod datapool;
mod datasource;
mod defaults;
mod diagnostic;
mod document;
mod file_parser;
mod flow;
mod format;
mod instant;
mod kind;
mod node;
mod output;
mod reference;
mod schedule;
pub mod schema;
mod secret;
mod settings;
mod span;
pub mod test;
mod text;
mod variables;
mod workspace;
mod yaml;

pub use automation::{Automation, Mode};
pub use datapool::{
    AbortOnError, AutoRetry, ConsumptionPolicy, Datapool, Field, ItemState, OnChange, Trigger, UniqueScope,
};
pub use datasource::{Datasource, InputData, InputSource, Scope};
pub use diagnostic::{Diagnostic, Diagnostics, Place, Severity, counted, listed, nearest};
pub use document::Document;
pub use file_parser::{
    AcknowledgeMode, DeltaPublishing, DuplicateFiles, EndOfLine, FileParser, MaxRejected, OnFileError, PostProcessing,
    ProcessFileMode, Recognition, Script,
};
pub use flow::flow;
pub use format::{Format, FormatField, FormatRef, FormatType, RecordType, Unit};
pub use instant::{instant, time_from};
pub use kind::{Kind, Spec};
pub use node::pointer_step;
pub use output::{NotBefore, Output, OutputFormat, Priority};
pub use reference::reference;
pub use schedule::{Schedule, time_zone};
pub use secret::{EnvValue, Secret};
pub use settings::{Credential, EventType, Events, Settings};
pub use span::Span;
pub use test::Test;
pub use variables::{Variables, has_variable};
pub use workspace::{Workspace, normalized};

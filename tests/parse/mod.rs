//! `nightdesk parse`, and the readers and writers behind it.

mod command;
mod delimited;
mod encodings;
mod json_lines;
mod library;
mod nested;
mod positional;
mod spellings;
mod workbooks;

use serde_json::Value;

use crate::support::{Desk, Outcome};

/// A workspace with one parser, `p`, that has these further keys.
fn desk_with(keys: &str) -> Desk {
    Desk::with_manifest(&format!(
        "kind: FileParser\nname: p\ninputDirectory: in\noutputs: [{{directory: out}}]\n{keys}\n"
    ))
}

fn parse(keys: &str, content: impl AsRef<[u8]>) -> Outcome {
    desk_with(keys).write("input", content).run("parse input --parser p")
}

fn parse_undeclared(content: impl AsRef<[u8]>) -> Outcome {
    Desk::new().write("input.csv", content).run("parse input.csv")
}

impl Outcome {
    #[track_caller]
    fn gives(self, records: impl Into<Value>) -> Self {
        assert_eq!(Value::from(self.json()), records.into(), "{}", self.stderr);
        self
    }

    #[track_caller]
    fn fails_with(self, code: &str) -> Self {
        assert_eq!(self.stdout, "");
        self.exits(1).says(&format!("[FileParserException {code}]"))
    }
}

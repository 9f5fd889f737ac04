//! `${env:NAME}` and `${env:NAME:-default}`, in paths, parameters and plain `env` values.

use indexmap::IndexMap;

const OPENING: &str = "${env:";

/// The keys that may hold a variable.
pub(super) const KEYS: &[&str] = &[
    "inputDirectory",
    "workingDirectory",
    "completionDirectory",
    "errorDirectory",
    "progressDirectory",
    "outputs/*/directory",
    "preScript/script",
    "postScript/script",
    "command/0",
    "scriptFile",
    "debugPath",
    "inputData/file",
    "scriptRoot",
    "scriptHandlers/*",
    "parameters/**",
    "env/*",
    "env/*/fromFile",
    "secrets/*/fromFile",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variables<'a> {
    /// Takes each from the environment. One that is not set and has no default is an error.
    Resolved,
    /// Looks at no environment, but only at these: failing that a default is taken, or the variable stays as it is written.
    Given(&'a IndexMap<String, String>),
}

pub fn has_variable(text: &str) -> bool {
    text.contains(OPENING)
}

impl Variables<'_> {
    /// `text` with its variables replaced. Their names are added to `names`.
    pub(super) fn expand(self, text: &str, names: &mut Vec<String>) -> Result<String, String> {
        let mut parts = text.split(OPENING);
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let malformed = || "a variable is written `${env:NAME}` or `${env:NAME:-default}`".to_owned();
            let (inside, after) = part.split_once('}').ok_or_else(malformed)?;
            let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, rest)| (name, Some(rest)));
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return Err(malformed());
            }
            names.push(name.to_owned());
            expanded += &self.value(name, default)?;
            expanded += after;
        }
        Ok(expanded)
    }

    fn value(self, name: &str, default: Option<&str>) -> Result<String, String> {
        let set = if let Self::Given(given) = self { given.get(name).cloned() } else { std::env::var(name).ok() };
        match (set, default) {
            (Some(value), Some(default)) if value.is_empty() => Ok(default.to_owned()),
            (Some(value), _) => Ok(value),
            (None, Some(default)) => Ok(default.to_owned()),
            (None, None) if self != Self::Resolved => Ok(format!("{OPENING}{name}}}")),
            (None, None) => Err(format!(
                "the environment variable `{name}` is not set; set it, or give a default: `{OPENING}{name}:-default}}`"
            )),
        }
    }
}

//! Which names in an input folder are a parser's files.

use regex::Regex;

use super::report::Report;
use crate::manifest;

/// What browsers and transfer programs call a file that they are still writing.
const PARTIAL: [&str; 8] = ["part", "partial", "crdownload", "download", "filepart", "opdownload", "tmp", "!ut"];

#[derive(Clone, Debug, Default)]
pub struct Recognition {
    file_name: Option<String>,
    regex: Option<Regex>,
    prefix: String,
    extension: Option<String>,
    trigger_extension: Option<String>,
}

impl Recognition {
    /// Whether a file of this name is one to load. Hidden, lock and partial files are, only if it asks for them.
    pub fn matches(&self, name: &str) -> bool {
        if let Some(exact) = &self.file_name {
            return name == exact;
        }
        let has = |extension: &str| has_extension(name, extension);
        !name.starts_with('.')
            && !name.starts_with("~$")
            && name.starts_with(&self.prefix)
            && self.extension.as_deref().map_or_else(|| !PARTIAL.into_iter().any(has), has)
            && !self.is_trigger(name)
            && self.regex.as_ref().is_none_or(|regex| regex.is_match(name))
    }

    pub fn needs_trigger(&self) -> bool {
        self.trigger_extension.is_some()
    }

    pub fn is_trigger(&self, name: &str) -> bool {
        self.trigger_extension.as_ref().is_some_and(|extension| has_extension(name, extension))
    }

    /// A trigger file's name without its extension. It releases the file that has this among its `trigger_stems`.
    pub fn stem_of_trigger<'a>(&self, name: &'a str) -> Option<&'a str> {
        let extension = self.trigger_extension.as_ref().filter(|_| self.is_trigger(name))?;
        Some(&name[..name.len() - extension.len() - 1])
    }

    /// `x.csv` and `x`, for the file `x.csv`.
    pub fn trigger_stems(name: &str) -> [&str; 2] {
        [name, name.rsplit_once('.').map_or(name, |(stem, _)| stem)]
    }

    pub(super) fn compile(spec: &manifest::Recognition, report: &mut Report) -> Self {
        let bare = |extension: &Option<String>| extension.as_ref().map(|text| text.trim_start_matches('.').to_owned());
        let regex = spec.regex.as_ref().and_then(|pattern| {
            whole_name(pattern).map_err(|(why, help)| report.error("/recognition/regex", why).help(help)).ok()
        });
        Self {
            file_name: spec.file_name.clone(),
            regex,
            prefix: spec.prefix.clone().unwrap_or_default(),
            extension: bare(&spec.extension),
            trigger_extension: bare(&spec.trigger_extension),
        }
    }
}

fn has_extension(name: &str, extension: &str) -> bool {
    let dot = name.len().checked_sub(extension.len() + 1);
    let tail = dot.and_then(|dot| name.get(dot..)?.strip_prefix('.'));
    tail.is_some_and(|tail| tail.eq_ignore_ascii_case(extension))
}

/// An ICU expression that must match a whole name, or why it cannot be honoured and what to do.
fn whole_name(pattern: &str) -> Result<Regex, (String, &'static str)> {
    if let Some((syntax, help)) = misread_syntax(pattern) {
        return Err((format!("this regular expression uses {syntax}, which is not supported"), help));
    }
    if needs_slash(pattern) {
        let why = "this regular expression needs a `/`, which no file's name has".to_owned();
        return Err((why, "write the name alone, with no slashes around it, and put the folder in `inputDirectory`"));
    }
    // On its own first, so that a stray bracket cannot pair up with those of the anchors.
    Regex::new(pattern).and_then(|_| Regex::new(&format!(r"\A(?:{pattern})\z"))).map_err(|error| {
        let error = error.to_string();
        let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        let help = if pattern.starts_with(['*', '?']) {
            r"it is not a wildcard: write `*.txt` as `.*\.txt`"
        } else {
            r"look-around, back-references, atomic groups, `\Q…\E` and `\h` are not available; escape a literal with `\`"
        };
        (format!("cannot use this regular expression: {reason}"), help)
    })
}

/// Whether it plainly does: the `/` is neither optional, nor in a set, a group or one of several choices.
fn needs_slash(pattern: &str) -> bool {
    let (mut depth, mut rest) = (0_usize, pattern.chars());
    while let Some(character) = rest.next() {
        match character {
            '\\' if !rest.as_str().starts_with('/') => drop(rest.next()),
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            '/' if depth == 0 && !rest.as_str().starts_with(['?', '*', '{']) => return !pattern.contains('|'),
            _ => {}
        }
    }
    false
}

/// ICU syntax that the `regex` crate would accept with another meaning.
fn misread_syntax(pattern: &str) -> Option<(&'static str, &'static str)> {
    let (mut sets, mut after_quantifier) = (0_usize, false);
    let mut rest = pattern.chars();
    while let Some(character) = rest.next() {
        let ahead = rest.as_str();
        match character {
            '\\' => match rest.next()? {
                '<' | '>' => return Some((r"`\<` or `\>`", "write the character without the backslash")),
                'v' => return Some((r"`\v`", "list the characters in a set")),
                'p' | 'P' | 'x' if rest.as_str().starts_with('{') => drop(rest.find(|inside| *inside == '}')),
                _ => {}
            },
            '[' if sets == 0 && ahead.starts_with(':') && ahead.contains(":]") => {
                return Some(("a class such as `[:alpha:]`", r"write `\p{Alphabetic}`, `\d` or a range"));
            }
            '[' => sets += 1,
            ']' => sets = sets.saturating_sub(1),
            '~' if sets > 0 && ahead.starts_with('~') => return Some(("`~~` in a set", "write one `~`")),
            '+' if after_quantifier => return Some(("a possessive quantifier", "remove the second `+`")),
            _ => {}
        }
        after_quantifier = sets == 0 && matches!(character, '*' | '+' | '?' | '}');
    }
    None
}

//! What is wrong with a manifest and where: as text in rustc's style, as JSON, and as GitHub annotations.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde_json::{Value, json};

/// Longer lines are named but not shown.
const LONGEST_SHOWN_LINE: usize = 2000;
/// A file with more mistakes than this is hardly a manifest, and the rest are only counted.
const MOST_SHOWN_FOR_A_FILE: usize = 1000;

#[derive(Debug)]
pub struct SourceFile {
    /// As the user would type it.
    pub path: PathBuf,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    pub(super) fn new(path: PathBuf, text: String) -> Arc<Self> {
        Arc::new(Self { path, text, line_starts: OnceLock::new() })
    }

    /// The number and the extent of the line that holds a byte.
    fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|end| end + 1)).collect()
        });
        let number = starts.partition_point(|start| *start <= offset);
        (number, starts[number - 1]..starts.get(number).map_or(self.text.len(), |next| next - 1))
    }
}

/// A stretch of a file.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<SourceFile>,
    pub bytes: Range<usize>,
}

impl Place {
    /// Both count from 1, the column in characters.
    pub fn line_and_column(&self) -> (usize, usize) {
        let (number, line) = self.file.line_at(self.bytes.start);
        (number, self.file.text[line.start..self.bytes.start].chars().count() + 1)
    }

    fn draw<'a>(&'a self, group: Group<'a>, kind: AnnotationKind, label: Option<&'a str>) -> Group<'a> {
        let path = self.file.path.to_string_lossy();
        let (number, line) = self.file.line_at(self.bytes.start);
        let text = self.file.text[line.clone()].trim_end();
        if text.is_empty() || text.len() > LONGEST_SHOWN_LINE {
            return group.element(Origin::path(path).line(number).char_column(self.line_and_column().1));
        }
        let within = |offset: usize| (offset - line.start).min(text.len());
        let mark = kind.span(within(self.bytes.start)..within(self.bytes.end)).label(label);
        group.element(Snippet::source(text).path(path).line_start(number).annotation(mark))
    }

    fn to_json(&self, message: &str) -> Value {
        let (line, column) = self.line_and_column();
        json!({ "file": self.file.path.to_string_lossy(), "line": line, "column": column, "message": message })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    place: Option<Place>,
    label: Option<String>,
    related: Vec<(Place, String)>,
    pub help: Option<String>,
}

impl Diagnostic {
    /// The way forward.
    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    /// Words beside the underlined text.
    pub fn label(&mut self, label: impl Into<String>) -> &mut Self {
        self.label = Some(label.into());
        self
    }

    /// Another place that has a part in the mistake.
    pub fn see(&mut self, place: Place, label: impl Into<String>) -> &mut Self {
        self.related.push((place, label.into()));
        self
    }

    /// Offers the known name that is nearest to `name`, or else lists them under the heading `plural`.
    pub fn suggest<'a>(&mut self, name: &str, plural: &str, known: impl IntoIterator<Item = &'a str>) -> &mut Self {
        let known: Vec<&str> = known.into_iter().collect();
        match nearest(name, known.iter().copied()) {
            Some(near) => self.message = format!("{}; did you mean `{near}`?", self.message),
            None if known.is_empty() => {}
            None => self.help = Some(format!("the {plural} are {}", listed(known, "and"))),
        }
        self
    }

    pub fn to_json(&self) -> Value {
        let nowhere = || json!({ "file": null, "line": null, "column": null, "message": self.message });
        let mut json = self.place.as_ref().map_or_else(nowhere, |place| place.to_json(&self.message));
        json["severity"] = self.severity.to_string().into();
        json["help"] = self.help.clone().into();
        json["related"] = self.related.iter().map(|(place, label)| place.to_json(label)).collect();
        json
    }

    /// A workflow command, which GitHub Actions shows on the line in a pull request.
    pub fn to_github(&self) -> String {
        let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let position = self.place.as_ref().map(|place| {
            let (line, column) = place.line_and_column();
            let file = escape(&place.file.path.to_string_lossy()).replace(':', "%3A").replace(',', "%2C");
            format!(" file={file},line={line},col={column}")
        });
        let help = self.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
        format!("::{}{}::{}", self.severity, position.unwrap_or_default(), escape(&format!("{}{help}", self.message)))
    }

    fn render(&self, renderer: &Renderer) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(place) = &self.place {
            group = place.draw(group, AnnotationKind::Primary, self.label.as_deref());
        }
        for (place, label) in &self.related {
            group = place.draw(group, AnnotationKind::Context, Some(label));
        }
        renderer.render(&[group.elements(self.help.iter().map(|help| Level::HELP.message(help)))])
    }

    fn path(&self) -> Option<&PathBuf> {
        self.place.as_ref().map(|place| &place.file.path)
    }
}

/// Every mistake that was found. As an error it reads as a count, and then each of them.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub fn add(&mut self, severity: Severity, place: Option<Place>, message: impl Into<String>) -> &mut Diagnostic {
        let message = message.into();
        self.0.push_mut(Diagnostic { severity, message, place, label: None, related: Vec::new(), help: None })
    }

    pub fn error(&mut self, place: Place, message: impl Into<String>) -> &mut Diagnostic {
        self.add(Severity::Error, Some(place), message)
    }

    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// Puts them in the order of files and lines, and says each only once.
    pub fn sort(&mut self) {
        let offset = |found: &Diagnostic| found.place.as_ref().map(|place| place.bytes.start);
        self.0.sort_by(|a, b| (a.path(), offset(a)).cmp(&(b.path(), offset(b))));
        self.0.dedup_by(|a, b| (a.path(), offset(a), &a.message) == (b.path(), offset(b), &b.message));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.0.iter().filter(|found| found.severity == severity).count()
    }

    /// Those that are worth showing.
    pub fn shown(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.chunk_by(|a, b| a.path() == b.path()).flat_map(|file| file.iter().take(MOST_SHOWN_FOR_A_FILE))
    }

    /// Each of them in rustc's style, with an empty line between two.
    pub fn render(&self, colored: bool) -> String {
        let renderer = if colored { Renderer::styled() } else { Renderer::plain() };
        self.shown().map(|found| found.render(&renderer)).collect::<Vec<_>>().join("\n\n")
    }

    /// Such as "2 errors and 1 warning".
    pub fn tally(&self) -> String {
        let counts = [Severity::Error, Severity::Warning].map(|severity| (self.count(severity), severity));
        let found = counts.iter().filter(|(count, _)| *count > 0);
        found.map(|(count, severity)| counted(*count, severity)).collect::<Vec<_>>().join(" and ")
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the manifests have {}\n\n{}", self.tally(), self.render(false))
    }
}

impl std::error::Error for Diagnostics {}

/// Such as "1 file" or "3 files".
pub fn counted(count: usize, noun: impl fmt::Display) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as "`a`, `b` or `c`".
pub fn listed(names: impl IntoIterator<Item = impl fmt::Display>, conjunction: &str) -> String {
    const MOST: usize = 32;
    let mut names = names.into_iter();
    let mut quoted: Vec<String> = names.by_ref().take(MOST).map(|name| format!("`{name}`")).collect();
    quoted.extend(Some(names.count()).filter(|more| *more > 0).map(|more| format!("{more} more")));
    match quoted.pop() {
        Some(last) if !quoted.is_empty() => format!("{} {conjunction} {last}", quoted.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The known name that was probably meant, whatever the case and the marks between its words.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| text.chars().take(80).filter(|c| !"_- ".contains(*c)).collect::<String>().to_lowercase();
    let name = fold(name);
    let distances = known.into_iter().take(2000).filter_map(|candidate| {
        let folded = fold(candidate);
        let distance = strsim::osa_distance(&name, &folded);
        (distance <= name.len() / 3 || (name.len() >= 3 && folded.starts_with(&name))).then_some((distance, candidate))
    });
    distances.min_by_key(|(distance, _)| *distance).map(|(_, candidate)| candidate)
}

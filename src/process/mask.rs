//! Hides secrets in text, and in a stream however it is cut into writes.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use memchr::memmem::Finder;
use parking_lot::RwLock;
use serde_json::{Map, Value};

const HIDDEN: &[u8] = b"***";

/// A shorter line of a secret, such as the brace of a JSON key file, gives nothing away.
const SHORTEST_LINE: usize = 4;

/// A shorter secret, like one of digits alone, may be part of anything by chance.
const SHORTEST_DISTINCTIVE: usize = 6;

/// What URL encoders leave as it is, besides what all of them do.
const KEPT_IN_URLS: [&str; 8] = [
    "",                    // PHP
    "*",                   // forms, Java
    "~",                   // Python's `quote_plus` and `urlencode`, Go
    "~/",                  // Python's `quote`
    "!*()",                // .NET
    "~!*()'",              // `encodeURIComponent`
    "~!*()'#$&+,/:;=?@",   // `encodeURI`
    "~!*()'#$&+,/:;=?@[]", // Python's `requests`
];

/// Clones share their secrets.
#[derive(Clone, Default)]
pub struct Mask {
    spellings: Arc<RwLock<Vec<Finder<'static>>>>,
}

impl Mask {
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mask = Self::default();
        mask.learn(secrets);
        mask
    }

    /// From now on hides each secret, and each line of it, as it is and as JSON, Python and URLs spell it.
    pub fn learn(&self, secrets: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut spellings = Vec::new();
        for secret in secrets {
            let secret = secret.as_ref().trim();
            let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
            for text in lines.chain([secret]).filter(|text| !text.is_empty()) {
                let json = Value::from(text).to_string();
                let json = &json[1..json.len() - 1];
                spellings.extend([text.to_owned(), json.to_owned(), in_ascii(json)]);
                // Every task's token comes by here, and needs no escape.
                if !text.bytes().all(is_plain_in_urls) {
                    spellings.extend(in_urls(text));
                    spellings.extend([text, json, &in_ascii(json)].into_iter().flat_map(in_python));
                }
            }
        }
        spellings.sort_unstable();
        spellings.dedup();
        let known = &mut *self.spellings.write();
        known.extend(spellings.iter().map(|spelling| Finder::new(spelling).into_owned()));
        known.sort_by(|a, b| a.needle().cmp(b.needle()));
        known.dedup_by(|a, b| a.needle() == b.needle());
    }

    /// A mask for data, in which a PIN must not blot out a part of an account number.
    pub fn distinctive(&self) -> Self {
        let stands_out = |text: &[u8]| text.len() >= SHORTEST_DISTINCTIVE && !text.iter().all(u8::is_ascii_digit);
        let spellings =
            self.spellings.read().iter().filter(|spelling| stands_out(spelling.needle())).cloned().collect();
        Self { spellings: Arc::new(RwLock::new(spellings)) }
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.read().is_empty()
    }

    pub fn hide<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if !self.spellings.read().iter().any(|spelling| spelling.find(text.as_bytes()).is_some()) {
            return text.into();
        }
        let mut shown = Vec::new();
        self.write(text.as_bytes(), 0, text.len(), &mut shown);
        String::from_utf8_lossy(&shown).into_owned().into()
    }

    /// Hides secrets in every string and key of a JSON value.
    pub fn hide_in_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => {
                if let Cow::Owned(shown) = self.hide(text) {
                    *text = shown;
                }
            }
            Value::Array(entries) => entries.iter_mut().for_each(|entry| self.hide_in_json(entry)),
            Value::Object(members) => self.hide_in_object(members),
            _ => {}
        }
    }

    pub fn hide_in_object(&self, members: &mut Map<String, Value>) {
        members.values_mut().for_each(|member| self.hide_in_json(member));
        if members.keys().any(|key| matches!(self.hide(key), Cow::Owned(_))) {
            for (key, member) in std::mem::take(members) {
                let mut key = self.hide(&key).into_owned();
                // Keys that now look alike keep a value each.
                while members.contains_key(&key) {
                    key.push('*');
                }
                members.insert(key, member);
            }
        }
    }

    pub fn stream(&self) -> MaskedStream {
        MaskedStream { mask: self.clone(), held: Vec::new(), hidden: 0, shown: Vec::new() }
    }

    /// Writes `bytes[from..until]` with its secrets hidden. Returns where it got to, as a secret may run past `until`.
    fn write(&self, bytes: &[u8], mut from: usize, until: usize, shown: &mut Vec<u8>) -> usize {
        let mut secrets = Vec::new();
        for spelling in &*self.spellings.read() {
            let next = |after: usize| spelling.find(&bytes[after..]).map(|at| after + at).filter(|&at| at < until);
            let starts = std::iter::successors(next(0), |start| next(start + 1));
            secrets.extend(starts.map(|start| (start, start + spelling.needle().len())));
        }
        secrets.sort_unstable();
        for (start, end) in secrets {
            if start >= from {
                shown.extend_from_slice(&bytes[from..start]);
                shown.extend_from_slice(HIDDEN);
            }
            from = from.max(end);
        }
        shown.extend_from_slice(&bytes[from.min(until)..until]);
        from.max(until)
    }

    /// Where the longest ending of `bytes` starts that more bytes could turn into a secret.
    fn undecided(&self, bytes: &[u8]) -> usize {
        let spellings = self.spellings.read();
        let starts = spellings.iter().map(Finder::needle).filter_map(|secret| {
            ((bytes.len() + 1).saturating_sub(secret.len())..bytes.len()).find(|&at| secret.starts_with(&bytes[at..]))
        });
        starts.min().unwrap_or(bytes.len())
    }
}

impl std::fmt::Debug for Mask {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mask").finish_non_exhaustive()
    }
}

fn is_plain_in_urls(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._".contains(&byte)
}

/// As each encoder writes it, with a space as `%20` or `+`, and with hexadecimal digits in either case.
fn in_urls(text: &str) -> impl Iterator<Item = String> {
    let encoded = move |kept: &str, is_upper| {
        let spell = |byte: u8| match char::from(byte) {
            plain if is_plain_in_urls(byte) || kept.contains(plain) => plain.into(),
            _ if is_upper => format!("%{byte:02X}"),
            _ => format!("%{byte:02x}"),
        };
        text.bytes().map(spell).collect::<String>()
    };
    let urls = KEPT_IN_URLS.into_iter().flat_map(move |kept| [encoded(kept, true), encoded(kept, false)]);
    urls.flat_map(|url| [url.replace("%20", "+"), url])
}

/// As Python's `repr` and `ascii` write it and its bytes, between either kind of quotes.
fn in_python(text: &str) -> impl Iterator<Item = String> {
    let spell = |character: char, in_ascii: bool| match (character, u32::from(character)) {
        ('\\' | '\t' | '\n' | '\r', _) => character.escape_default().to_string(),
        (' '..='~', _) => character.into(),
        // After a letter, Rust escapes what Python holds to be unprintable.
        _ if !in_ascii && format!("a{character}").escape_debug().count() == 2 => character.into(),
        (_, code @ ..0x100) => format!("\\x{code:02x}"),
        (_, code @ ..0x10000) => format!("\\u{code:04x}"),
        (_, code) => format!("\\U{code:08x}"),
    };
    let spellings: [String; 3] = [
        text.chars().map(|character| spell(character, false)).collect(),
        text.chars().map(|character| spell(character, true)).collect(),
        text.bytes().map(|byte| spell(byte.into(), true)).collect(),
    ];
    spellings.into_iter().flat_map(|spelling| [spelling.replace('\'', r"\'"), spelling])
}

/// As Python's `json` writes it.
fn in_ascii(json: &str) -> String {
    let mut ascii = String::new();
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => ascii.push(byte.into()),
            _ => write!(ascii, "\\u{unit:04x}").expect("writing to memory cannot fail"),
        }
    }
    ascii
}

/// Holds bytes back only while they could be the start of a secret.
pub struct MaskedStream {
    mask: Mask,
    held: Vec<u8>,
    /// How many of the held bytes belong to a secret that has been hidden already.
    hidden: usize,
    shown: Vec<u8>,
}

impl MaskedStream {
    /// What may be shown, now that `bytes` have come.
    pub fn push<'s>(&'s mut self, bytes: &'s [u8]) -> &'s [u8] {
        if self.mask.is_empty() {
            return bytes;
        }
        self.held.extend_from_slice(bytes);
        self.release(self.mask.undecided(&self.held))
    }

    /// What was still held back at the end of the stream.
    pub fn finish(&mut self) -> &[u8] {
        self.release(self.held.len())
    }

    fn release(&mut self, until: usize) -> &[u8] {
        self.shown.clear();
        self.hidden = self.mask.write(&self.held, self.hidden, until, &mut self.shown) - until;
        self.held.drain(..until);
        &self.shown
    }
}

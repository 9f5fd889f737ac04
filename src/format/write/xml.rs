//! Jobs as XML, well formed whatever their names and values hold.
//!
//! A character that XML cannot hold in its place is written as `_x0020_`, with its code in hexadecimal.

use std::fmt::Write;
use std::io;

use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesDecl, BytesStart, BytesText, Event};

use super::label::write_if_plain;
use crate::format::job::FileHeader;
use crate::format::record::{Record, Slot};
use crate::xpath::{HEADER, Record as _};

pub const END: &str = "</body></FileParser>\n";

pub fn begin(header: &FileHeader, eof: bool, out: &mut Vec<u8>) -> io::Result<()> {
    let mut xml = quick_xml::Writer::new(out);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.get_mut().push(b'\n');
    xml.write_event(Event::Start(BytesStart::new("FileParser")))?;
    xml.create_element("header").write_inner_content(|xml| {
        HEADER.iter().zip(header.values(eof)).try_for_each(|((name, _), value)| {
            xml.create_element(*name).write_text_content(BytesText::from_escaped(escaped(&value.to_string()))).map(drop)
        })
    })?;
    xml.write_event(Event::Start(BytesStart::new("body")))?;
    xml.get_mut().push(b'\n');
    Ok(())
}

pub fn write(record: Record, out: &mut Vec<u8>) {
    let Some(kind) = record.kind() else { return };
    let text = record.tree.text;
    kind.labels.start_tag.write(out);
    for (field, slot) in kind.fields.iter().zip(record.slots()) {
        if matches!(slot, Slot::Absent) {
            continue;
        }
        field.labels.start_tag.write(out);
        match slot {
            Slot::Text(span) | Slot::Json(span) => {
                // 0xEF begins U+FFFE and U+FFFF, which XML forbids.
                if !write_if_plain(&text.as_bytes()[span.range().start..], span.len(), *b"<>&\xEF", out) {
                    out.extend_from_slice(escaped(span.of(text)).as_bytes());
                }
            }
            Slot::Other(value) => value.write_text(out),
            Slot::Absent => {}
        }
        field.labels.end_tag.write(out);
    }
    if !kind.children.is_empty() {
        record.children().for_each(|child| write(child, out));
    }
    kind.labels.end_tag.write(out);
}

pub fn escaped(text: &str) -> String {
    let markup = partial_escape(text);
    let is_odd = |c| matches!(c, '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    if !markup.contains(is_odd) {
        return markup.into_owned();
    }
    let mut escaped = String::new();
    for character in markup.chars() {
        match character {
            // A parser would turn a bare one into a line feed.
            '\r' => escaped.push_str("&#13;"),
            _ if is_odd(character) => push_code(character, &mut escaped),
            _ => escaped.push(character),
        }
    }
    escaped
}

pub fn element_name(name: &str) -> String {
    let mut element = String::new();
    for character in name.chars() {
        let may_follow = character.is_ascii_digit() || matches!(character, '-' | '.' | 'ー' | '々');
        if may_start_name(character) || (may_follow && !element.is_empty()) {
            element.push(character);
        } else {
            push_code(character, &mut element);
        }
    }
    if element.is_empty() { "_".to_owned() } else { element }
}

/// Letters that the first edition of XML allowed, as the most widely used parsers still hold to it.
fn may_start_name(character: char) -> bool {
    matches!(character,
        '_' | 'A'..='Z' | 'a'..='z' | 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ı' | 'Ĵ'..='ľ' | 'Ł'..='ň' | 'Ŋ'..='ž'
        | 'Α'..='Ρ' | 'Σ'..='ώ' | 'Ё'..='Ќ' | 'Ў'..='я' | 'ё'..='ќ' | '\u{5d0}'..='\u{5ea}' | '\u{621}'..='\u{63a}'
        | '\u{641}'..='\u{64a}' | 'ぁ'..='ゔ' | 'ァ'..='ヺ' | '一'..='龥' | '가'..='힣')
}

fn push_code(character: char, text: &mut String) {
    let _ = write!(text, "_x{:04X}_", u32::from(character));
}

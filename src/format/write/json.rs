//! A record as a JSON object, with its descendants as lists under their types' names.

use super::label::write_if_plain;
use crate::format::record::{Record, Slot};
use crate::value::write_json_string;
use crate::xpath::Record as _;

pub fn write(record: Record, out: &mut Vec<u8>) {
    let Some(kind) = record.kind() else {
        out.extend_from_slice(b"{\"records\":");
        write_list(record, None, out);
        return out.push(b'}');
    };
    let text = record.tree.text;
    out.push(b'{');
    for (field, slot) in kind.fields.iter().zip(record.slots()) {
        if matches!(slot, Slot::Absent) {
            continue;
        }
        field.labels.key.write(out);
        match slot {
            Slot::Text(span) => {
                out.push(b'"');
                if write_if_plain(&text.as_bytes()[span.range().start..], span.len(), *b"\"\\", out) {
                    out.push(b'"');
                } else {
                    out.pop();
                    write_json_string(span.of(text), out);
                }
            }
            Slot::Other(value) => value.write_json(out),
            _ => slot.value(text).write_json(out),
        }
        out.push(b',');
    }
    for &child in &kind.children {
        record.tree.kinds[child].labels.key.write(out);
        write_list(record, Some(child), out);
        out.push(b',');
    }
    close(b'}', out);
}

/// The record's children, or those of one type.
pub fn write_list(record: Record, kind: Option<usize>, out: &mut Vec<u8>) {
    out.push(b'[');
    for child in record.children().filter(|child| kind.is_none() || child.kind_index() == kind) {
        write(child, out);
        out.push(b',');
    }
    close(b']', out);
}

#[inline]
fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

//! Appending short texts quickly.
//!
//! Copying a fixed number of bytes and cutting off the surplus is several times faster than a copy of varying length,
//! whose branches the processor cannot predict.

use wide::u8x16;

use super::xml;
use crate::format::rows::places_of;
use crate::value::write_json_string;

const CHUNK: usize = 32;

/// A name, ready for each kind of output.
#[derive(Debug)]
pub struct Labels {
    /// `"name":`
    pub(super) key: Label,
    pub(super) start_tag: Label,
    pub(super) end_tag: Label,
}

impl Labels {
    pub fn new(name: &str) -> Self {
        let mut key = Vec::new();
        write_json_string(name, &mut key);
        key.push(b':');
        let element = xml::element_name(name);
        let (start_tag, end_tag) = (format!("<{element}>").into_bytes(), format!("</{element}>").into_bytes());
        Self { key: Label::new(key), start_tag: Label::new(start_tag), end_tag: Label::new(end_tag) }
    }
}

#[derive(Debug)]
pub(super) struct Label {
    padded: [u8; CHUNK],
    bytes: Vec<u8>,
}

impl Label {
    fn new(bytes: Vec<u8>) -> Self {
        Self { padded: std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)), bytes }
    }

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        if self.bytes.len() <= CHUNK {
            let end = out.len() + self.bytes.len();
            out.extend_from_slice(&self.padded);
            out.truncate(end);
        } else {
            out.extend_from_slice(&self.bytes);
        }
    }
}

/// Appends the first `length` bytes of `source`, unless one is a control character or among `special`, or `source`
/// ends too soon after them. Says whether it did.
#[inline]
pub(super) fn write_if_plain<const N: usize>(
    source: &[u8],
    length: usize,
    special: [u8; N],
    out: &mut Vec<u8>,
) -> bool {
    let start = out.len();
    let mut left = length;
    for chunk in source.as_chunks::<CHUNK>().0 {
        let hits = places_of(chunk, |lanes| {
            let controls = lanes.min(u8x16::splat(0x1F)).simd_eq(lanes);
            special.iter().fold(controls, |found, byte| found | lanes.simd_eq(u8x16::splat(*byte)))
        });
        if (hits.trailing_zeros() as usize) < left.min(CHUNK) {
            break;
        }
        out.extend_from_slice(chunk);
        if left <= CHUNK {
            out.truncate(start + length);
            return true;
        }
        left -= CHUNK;
    }
    out.truncate(start);
    false
}

//! Encodes all that a WHATWG decoder can give.
//!
//! The standard's encoders leave out some of it: GBK's four-byte codes, JIS X 0212, Big5's Hong Kong characters and
//! the user-defined ones of Shift JIS.

use std::collections::HashMap;
use std::sync::OnceLock;

use encoding_rs::{BIG5, EUC_JP, EncoderResult, Encoding, GB18030, GBK, SHIFT_JIS};

type Codes = HashMap<String, Vec<u8>>;

/// A character that the encoding lacks becomes `?`.
pub fn encode(encoding: &'static Encoding, mut text: &str) -> Vec<u8> {
    let (mut encoder, mut bytes) = (encoding.new_encoder(), Vec::new());
    loop {
        bytes.reserve(text.len() + 16);
        let (result, read) = encoder.encode_from_utf8_to_vec_without_replacement(text, &mut bytes, true);
        text = match result {
            EncoderResult::InputEmpty => return bytes,
            EncoderResult::OutputFull => &text[read..],
            EncoderResult::Unmappable(_) => {
                let start = text[..read].char_indices().next_back().map_or(0, |(start, _)| start);
                // Big5 has codes for a letter together with its accent.
                let ends = [read + text[read..].chars().next().map_or(0, char::len_utf8), read];
                let known = ends.into_iter().find_map(|end| Some((end, codes(encoding)?.get(&text[start..end])?)));
                match known {
                    Some((_, code)) => bytes.extend(code),
                    None if encoding == GBK => bytes.extend(encode(GB18030, &text[start..read])),
                    None => bytes.push(b'?'),
                }
                &text[known.map_or(read, |(end, _)| end)..]
            }
        };
    }
}

/// The bytes of each text that two bytes decode to, or three in EUC-JP.
fn codes(encoding: &'static Encoding) -> Option<&'static Codes> {
    static TABLES: [OnceLock<Codes>; 3] = [const { OnceLock::new() }; 3];
    let table = &TABLES[[SHIFT_JIS, EUC_JP, BIG5].iter().position(|known| *known == encoding)?];
    Some(table.get_or_init(|| {
        let prefix: &[u8] = if encoding == EUC_JP { &[0x8F] } else { &[] };
        let all = (0x8100..=u16::MAX).map(|pair| [prefix, &pair.to_be_bytes()].concat());
        let is_one_code =
            |code: &Vec<u8>| encoding.decode_without_bom_handling_and_without_replacement(&code[..1]).is_none();
        let decoded = |code: Vec<u8>| {
            Some((encoding.decode_without_bom_handling_and_without_replacement(&code)?.into_owned(), code))
        };
        all.filter(is_one_code).filter_map(decoded).collect()
    }))
}

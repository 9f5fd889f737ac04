//! Character encodings: their names, and strict decoding.

use encoding_rs::{BIG5, DecoderResult, EUC_JP, GB18030, GBK, ISO_2022_JP, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE};

use super::inverse;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    // The WHATWG standard reads both of these as windows-1252, which would let wrong bytes through.
    Ascii,
    Latin1,
    Standard(&'static encoding_rs::Encoding),
}

impl Encoding {
    pub const UTF_8: Self = Self::Standard(UTF_8);

    pub fn named(name: &str) -> Option<Self> {
        let bare: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        Some(match bare.to_ascii_lowercase().as_str() {
            "ascii" | "usascii" => Self::Ascii,
            "iso88591" | "latin1" => Self::Latin1,
            "utf16bigendian" => Self::Standard(UTF_16BE),
            "utf16littleendian" => Self::Standard(UTF_16LE),
            "shiftjis" | "shiftjiscp943" | "shiftjistibco" | "cp943" | "cp932" => Self::Standard(SHIFT_JIS),
            _ => Self::Standard(encoding_rs::Encoding::for_label_no_replacement(name.replace(' ', "-").as_bytes())?),
        })
    }

    /// The encoding that a byte-order mark announces, and the mark's length.
    pub fn of_mark(start: &[u8]) -> Option<(Self, usize)> {
        encoding_rs::Encoding::for_bom(start).map(|(encoding, length)| (Self::Standard(encoding), length))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ascii => "ASCII",
            Self::Latin1 => "ISO-8859-1",
            Self::Standard(encoding) => encoding.name(),
        }
    }

    fn is_utf16(self) -> bool {
        self == Self::Standard(UTF_16BE) || self == Self::Standard(UTF_16LE)
    }

    /// Whether escape sequences stand between its characters, so that their bytes cannot be counted.
    pub fn has_escapes(self) -> bool {
        self == Self::Standard(ISO_2022_JP)
    }

    /// Whether it has two codes of different lengths for some text, so that `width` can be wrong.
    pub fn has_uneven_twins(self) -> bool {
        [GBK, GB18030, EUC_JP, BIG5].map(Self::Standard).contains(&self)
    }

    /// How many bytes the character takes in a file.
    pub fn width(self, character: char) -> usize {
        match self {
            _ if self.is_utf16() => character.len_utf16() * 2,
            _ if self == Self::UTF_8 => character.len_utf8(),
            Self::Standard(encoding) if !character.is_ascii() && !encoding.is_single_byte() => {
                let mut utf8 = [0; 4];
                let (_, _, written) = encoding.new_encoder().encode_from_utf8_without_replacement(
                    character.encode_utf8(&mut utf8),
                    &mut [0; 16],
                    true,
                );
                if written > 0 { written } else { inverse::encode(encoding, character.encode_utf8(&mut utf8)).len() }
            }
            _ => 1,
        }
    }

    /// Turns text that was read in this encoding back into its bytes.
    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            _ if self == Self::Standard(UTF_16BE) => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ if self == Self::Standard(UTF_16LE) => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Ascii | Self::Latin1 => text.chars().map(|character| character as u8).collect(),
            Self::Standard(encoding) => inverse::encode(encoding, text),
        }
    }

    pub fn decoder(self) -> Decoder {
        let standard = if let Self::Standard(encoding) = self { encoding } else { UTF_8 };
        Decoder { encoding: self, standard: standard.new_decoder_without_bom_handling() }
    }
}

pub struct Decoder {
    encoding: Encoding,
    standard: encoding_rs::Decoder,
}

impl Decoder {
    /// Appends the text of `bytes`. At a bad sequence it stops, and gives the bytes that follow it.
    pub fn decode<'a>(&mut self, bytes: &'a [u8], last: bool, text: &mut String) -> Result<(), &'a [u8]> {
        let good = match self.encoding {
            Encoding::Latin1 => {
                text.push_str(&encoding_rs::mem::decode_latin1(bytes));
                return Ok(());
            }
            Encoding::Ascii => encoding_rs::Encoding::ascii_valid_up_to(bytes),
            Encoding::Standard(_) => bytes.len(),
        };
        text.reserve(self.standard.max_utf8_buffer_length_without_replacement(good).unwrap_or(good));
        match self.standard.decode_to_string_without_replacement(&bytes[..good], text, last) {
            (DecoderResult::InputEmpty, _) => bytes.get(good + 1..).map_or(Ok(()), Err),
            (_, read) => Err(&bytes[read..]),
        }
    }

    /// Appends the text of `bytes`, with a stand-in for each bad sequence.
    pub fn decode_past_faults(&mut self, mut bytes: &[u8], text: &mut String) {
        while let Err(rest) = self.decode(bytes, false, text) {
            text.push(char::REPLACEMENT_CHARACTER);
            bytes = rest;
        }
    }
}

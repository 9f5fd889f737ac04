//! Finds the bytes that may begin a delimiter, a quote or a line end, 64 bytes at a time.

use wide::u8x16;

const STRIDE: usize = 64;

/// A bit for each of up to 64 bytes, set where `test` sets the byte's lane.
#[inline]
pub fn places_of<const LENGTH: usize>(bytes: &[u8; LENGTH], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let chunks = bytes.as_chunks::<16>().0.iter().enumerate();
    chunks.fold(0, |found, (index, lanes)| {
        found | u64::from(test(u8x16::from_array(*lanes)).to_bitmask()) << (index * 16)
    })
}

/// The places of up to `N` different bytes, in order.
pub struct Marks<'a, const N: usize> {
    bytes: &'a [u8],
    wanted: [u8x16; N],
    /// Where the stride that `found` describes ends.
    searched: usize,
    found: u64,
}

impl<'a, const N: usize> Marks<'a, N> {
    pub fn new(bytes: &'a [u8], wanted: [u8; N]) -> Self {
        Self { bytes, wanted: wanted.map(u8x16::splat), searched: 0, found: 0 }
    }

    #[inline]
    fn search(&self, stride: &[u8; STRIDE]) -> u64 {
        places_of(stride, |lanes| self.wanted.iter().fold(u8x16::splat(0), |hits, byte| hits | lanes.simd_eq(*byte)))
    }

    #[cold]
    fn search_short(&self, rest: &[u8]) -> u64 {
        let mut stride = [0; STRIDE];
        stride[..rest.len()].copy_from_slice(rest);
        self.search(&stride) & ((1 << rest.len()) - 1)
    }
}

impl<const N: usize> Iterator for Marks<'_, N> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.found == 0 {
            let rest = self.bytes.get(self.searched..)?;
            self.found = rest.first_chunk().map_or_else(|| self.search_short(rest), |stride| self.search(stride));
            self.searched += STRIDE;
        }
        let at = self.searched - STRIDE + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(at)
    }
}

//! Finds the bytes that may begin a delimiter, a quote or a line end, 64 bytes at a time.

use wide::u8x16;

const STRIDE: usize = 64;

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
        stride.as_chunks::<16>().0.iter().enumerate().fold(0, |found, (index, lanes)| {
            let lanes = u8x16::from_array(*lanes);
            let hits = self.wanted.iter().fold(u8x16::splat(0), |hits, wanted| hits | lanes.simd_eq(*wanted));
            found | u64::from(hits.to_bitmask()) << (index * 16)
        })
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

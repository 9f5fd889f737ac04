//! A rejects file says what its source said.

use std::fs;

use super::{TYPED, desk};

#[test]
fn a_rejects_file_has_the_bytes_of_its_source() {
    let cases: [(&str, &[u8]); 4] = [
        ("Shift_JIS", b"\xf0\x40"),
        ("GBK", b"\x95\x32\x82\x36"),
        ("EUC-JP", b"\x8f\xb0\xa1"),
        ("Big5", b"\x88\x62\x88\x66"),
    ];
    for (name, id) in cases {
        let desk = desk(&format!("encoding: {name}"), TYPED);
        let bad = [b"id,amount\n", id, b",x\n"].concat();
        desk.deliver("a.csv", [&bad[..], b"B,1\n"].concat()).once().exits(3);
        assert_eq!(fs::read(desk.path("manifests/in/error/a.rejected-1.csv")).unwrap(), bad, "{name}");
    }
}

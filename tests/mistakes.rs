//! What `validate` says about typical mistakes: `mistakes/NAME.txt` is its whole answer to `mistakes/NAME.yaml`.
//!
//! After a change of wording: `SNAPSHOTS=overwrite cargo test mistakes`, then read the difference.

use std::fs;
use std::path::Path;

use snapbox::{Data, assert_data_eq};

use crate::support::Desk;

#[test]
fn each_mistake_has_its_message() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mistakes");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect();
    assert!(cases.len() >= 20);
    for case in cases {
        let outcome = Desk::with_manifest(&fs::read_to_string(&case).unwrap()).run("validate --strict").exits(1);
        assert_eq!(outcome.stdout, "");
        assert_data_eq!(outcome.stderr, Data::read_from(&case.with_extension("txt"), None).raw());
    }
}

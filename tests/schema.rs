//! The schemas and the reference. To write the committed copies anew: `SNAPSHOTS=overwrite cargo test generated`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use snapbox::data::DataFormat;
use snapbox::{Data, assert_data_eq};

use crate::support::Desk;

fn committed(name: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn the_generated_schemas_are_current() {
    let desk = Desk::new();
    desk.run("schema --out schemas").ok();
    for name in names_in(&desk.path("schemas")) {
        let name = format!("schemas/{name}");
        assert_data_eq!(desk.read(&name), Data::read_from(&committed(&name), Some(DataFormat::Text)).raw());
    }
    assert_eq!(names_in(&committed("schemas")), names_in(&desk.path("schemas")));
}

#[test]
fn the_generated_reference_is_current() {
    let page = Desk::new().run("schema --reference").ok().stdout;
    assert_data_eq!(page, Data::read_from(&committed("docs/reference.md"), None).raw());
}

#[test]
fn every_key_is_described() {
    fn check(schema: &Value) {
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            assert!(property["description"].is_string(), "`{key}` has no description");
        }
        match schema {
            Value::Object(keywords) => {
                keywords.iter().filter(|(key, _)| *key != "if").for_each(|(_, inner)| check(inner));
            }
            Value::Array(items) => items.iter().for_each(check),
            _ => {}
        }
    }
    check(&serde_json::from_str(&Desk::new().run("schema").ok().stdout).unwrap());
}

#[test]
fn an_editor_and_validate_agree() {
    let editor =
        jsonschema::validator_for(&serde_json::from_str(&Desk::new().run("schema").ok().stdout).unwrap()).unwrap();
    let cases = [
        (true, json!({"kind": "Datapool", "name": "Aufträge 2.b", "consumptionPolicy": "lifo", "retention": "1d12h"})),
        (true, json!({"kind": "Datapool", "name": "a", "schema": [{"name": "due", "type": "datetime"}]})),
        (true, json!({"kind": "Automation", "name": "a", "command": ["sleep", 5], "env": {"A": 1, "B": true}})),
        (true, json!({"kind": "FileParser", "name": "a", "inputDirectory": "in", "processFileMode": "file based"})),
        (true, json!({"kind": "FileParser", "name": "a", "inputDirectory": "in", "maxRejected": "2.5%"})),
        (true, json!({"kind": "Settings"})),
        (false, json!({"kind": "Datapool", "name": " a"})),
        (false, json!({"kind": "Datapool", "name": "a", "consumptionPolicy": "Lifo"})),
        (false, json!({"kind": "Datapool", "name": "a", "retention": null})),
        (false, json!({"kind": "Datapool", "name": "a", "autoRetry": {"maxAttempts": 5_000_000_000_u64}})),
        (false, json!({"kind": "Datapool", "name": "a", "command": ["cat"]})),
        (false, json!({"kind": "FileParser", "name": "a", "inputDirectory": "in", "maxRejected": "101%"})),
        (false, json!({"kind": "Format"})),
        (false, json!({"name": "a"})),
    ];
    for (valid, manifest) in cases {
        assert_eq!(editor.is_valid(&manifest), valid, "{manifest}");
        Desk::with_manifest(&manifest.to_string()).run("validate").exits(i32::from(!valid));
    }
}

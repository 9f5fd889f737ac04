//! What a file's records become.

use serde_json::{Value, json};

use super::{TYPED, desk, numbered};

const BANK: &str = r#"record: entry
format:
  type: POSITIONAL
  records:
    - {name: batch, match: {type: B}, fields: [{name: type, start: 1, length: 1}, {name: company, start: 2, length: 4}]}
    - {name: entry, parent: batch, match: {type: E}, fields: [{name: type, start: 1, length: 1}, {name: id, start: 2, length: 1}]}
    - {name: note, parent: entry, match: {type: N}, fields: [{name: type, start: 1, length: 1}]}
    - {name: filler, parent: entry, skip: true, match: {type: "9"}, fields: [{name: type, start: 1, length: 1}]}
"#;

#[test]
fn an_item_has_its_line_the_files_header_its_keys_and_its_priority() {
    let keys = "sequenceKey: group\ncustomJobId: concat(/FileParser/header/fileName, '#', id)\n\
                outputs: [{datapool: work, priority: id}]";
    let desk = desk(keys, "");
    desk.deliver("a.csv", "id,group\n1,x\n2,x\n").once().ok();
    let [first, mut last] = desk.rows("items list work").try_into().unwrap();
    assert_eq!(first["source"]["eof"], false);
    assert_eq!(
        json!([last["reference"], last["sequenceKey"], last["priority"], last["user"]]),
        json!(["a.csv#2", "x", 2, "inbox"])
    );
    assert!(last["source"]["lastModified"].take().as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    let folder = desk.path("manifests/in").canonicalize().unwrap();
    let header = json!({
        "load": 1, "line": 3, "fullName": folder.join("a.csv"), "fileName": "a.csv", "location": folder,
        "readProtected": false, "writeProtected": false, "size": 17, "lastModified": null, "eof": true,
    });
    assert_eq!(last["source"], header);
    assert_eq!(desk.row("items next work")["id"], 1);
    desk.run("items next work").exits(4);
}

#[test]
fn a_job_holds_a_record_a_number_of_them_or_the_file() {
    let records = |ids: &[&str]| json!({"records": ids.iter().map(|id| json!({"id": id})).collect::<Value>()});
    for (mode, jobs) in [
        ("processFileMode: FILE_BASED", json!([records(&["1", "2", "3"])])),
        ("processFileMode: NUMBER_OF_RECORDS\nnumberOfRecords: 2", json!([records(&["1", "2"]), records(&["3"])])),
    ] {
        let desk = desk(mode, "");
        desk.deliver("a.csv", "id\n1\n2\n3\n").deliver("b.csv", "id\n4\n5,6\n").once().exits(3);
        assert_eq!(desk.column("items list work", "/values"), jobs);
        assert_eq!([desk.receipt(1), desk.receipt(2)], [[3, 3, 0, 0, 0], [0; 5]]);
        assert_eq!(desk.rows("items list work").last().unwrap()["source"]["eof"], true);
    }
}

#[test]
fn a_file_too_large_for_an_item_fails_for_a_pool_and_streams_to_a_folder() {
    let file = format!("id\n{}", format!("{}\n", "x".repeat(1 << 20)).repeat(17));
    let to_pool = desk("processFileMode: FILE_BASED", "");
    to_pool.deliver("a.csv", &file).once().exits(3).prints("16 MiB");
    let to_folder = desk("processFileMode: FILE_BASED\noutputs: [{directory: out, format: CSV}]", "");
    to_folder.deliver("a.csv", &file).once().ok();
    assert!(to_folder.read("manifests/out/inbox-1-1.csv") == file);
    assert_eq!(to_folder.receipt(1), [17, 17, 0, 0, 0]);
}

#[test]
fn a_nested_record_has_its_descendants_but_no_skipped_type_and_reaches_its_ancestors() {
    let desk = desk(&format!("{BANK}outputs: [{{datapool: work, map: {{'*': ., company: ../company}}}}]"), "");
    desk.deliver("a.txt", "BAcme\nE1\nN\n9\nE2\n").once().ok();
    let item = |id, notes| json!({"type": "E", "id": id, "note": notes, "company": "Acme"});
    assert_eq!(
        desk.column("items list work", "/values"),
        json!([item("1", json!([{"type": "N"}])), item("2", json!([]))])
    );
}

#[test]
fn in_a_nested_file_one_job_that_does_not_fit_its_pool_fails_all() {
    let desk = desk(BANK, "schema: [{name: id, type: INTEGER}]");
    desk.deliver("a.txt", "BAcme\nE1\nEx\n").once().exits(3).prints("line 3: field `id`");
    assert_eq!((desk.ids(), desk.row("loads show 1")["fault"]["msgCode"].clone()), (json!([]), json!("WRONG_TYPE")));
}

#[test]
fn a_folder_gets_a_file_for_each_job_and_nothing_is_overwritten() {
    let outputs = "outputs: [{directory: out}, {directory: out, format: JSON, when: id = 2, map: {twice: id * 2}}]";
    let desk = desk(outputs, "");
    desk.write("manifests/out/inbox-1-1.xml", "older").deliver("a.csv", "id,note\n1,<&>\n2,\n").once().ok();
    assert_eq!(desk.files_in("out"), ["inbox-1-1.2.xml", "inbox-1-1.xml", "inbox-1-2.json", "inbox-1-2.xml"]);
    assert_eq!(
        [desk.read("manifests/out/inbox-1-1.xml"), desk.read("manifests/out/inbox-1-2.json")],
        ["older", "{\"twice\":4}\n"]
    );
    for (file, expected) in [("inbox-1-1.2.xml", "a.csv false <&>"), ("inbox-1-2.xml", "a.csv true ")] {
        let xml = sxd_document::parser::parse(&desk.read(&format!("manifests/out/{file}"))).unwrap();
        let path =
            "concat(/FileParser/header/fileName, ' ', /FileParser/header/eof, ' ', /FileParser/body/record/note)";
        assert_eq!(sxd_xpath::evaluate_xpath(&xml.as_document(), path).unwrap().string(), expected);
    }
}

#[test]
fn a_job_that_a_pool_refuses_reaches_no_output() {
    let pool = "schema: [{name: id, unique: true}, {name: amount}]";
    let desk = desk("outputs: [{directory: out}, {datapool: work}]", pool);
    desk.deliver("a.csv", "id,amount\n1,5\n1,6\n2,7\n").once().exits(3);
    assert_eq!(desk.files_in("out"), ["inbox-1-1.xml", "inbox-1-3.xml"]);
    assert_eq!(desk.read("manifests/in/error/a.rejected-1.csv"), "id,amount\n1,6\n");
}

#[test]
fn a_path_to_a_column_that_the_file_lacks_fails_it() {
    let desk = desk("outputs: [{datapool: work, when: amount > 0}]", "");
    desk.deliver("a.csv", "id\n1\n").once().exits(3).prints("`when: amount > 0` does not fit this input");
    assert_eq!(desk.ids(), json!([]));
}

#[test]
fn a_file_fails_past_max_rejected_or_without_one_good_record_whoever_refuses_them() {
    for outputs in ["", "outputs: [{datapool: work, map: {id: id, amount: amount}}]"] {
        for (limit, rows, code) in [
            ("maxRejected: 1", "1,1\n2,x\n3,x\n", json!("TOO_MANY_REJECTED")),
            ("maxRejected: 2", "1,1\n2,x\n3,x\n", json!(null)),
            ("maxRejected: 50%", "1,1\n2,x\n3,x,y\n", json!("TOO_MANY_REJECTED")),
            ("", "2,x\n3,x\n", json!("NO_READABLE_RECORD")),
        ] {
            let desk = desk(&format!("{limit}\n{outputs}"), TYPED);
            desk.deliver("a.csv", format!("id,amount\n{rows}")).once().exits(3);
            assert_eq!(desk.ids(), if code.is_null() { json!(["1"]) } else { json!([]) });
            assert_eq!(desk.row("loads show 1")["fault"]["msgCode"], code, "{limit} {outputs}");
        }
    }
}

#[test]
fn a_fault_in_the_last_line_of_a_long_file_releases_nothing() {
    let desk = desk("outputs: [{datapool: work}, {directory: out, when: id = 1}]", "");
    desk.deliver("a.csv", numbered(1..=25_000) + "\"unclosed,1\n").once().exits(3);
    assert_eq!((desk.ids(), desk.files_in("out").len()), (json!([]), 0));
}

#[test]
fn rejects_are_written_in_the_files_own_spelling_to_be_corrected_and_dropped_again() {
    let desk = desk("encoding: ISO8859-1\nendOfLine: USER_DEFINED\nuserDefinedEol: '~'", TYPED);
    desk.deliver("a.csv", b"id;amount~\xe9;1~\xe8;x~").once().exits(3).prints("rejected 1 record");
    let rejected = std::fs::read(desk.path("manifests/in/error/a.rejected-1.csv")).unwrap();
    assert_eq!(rejected, b"id;amount~\xe8;x~");
    let reason: Value = serde_json::from_str(&desk.read("manifests/in/error/a.rejected-1.csv.error.json")).unwrap();
    assert_eq!(
        json!([reason["type"], reason["msgCode"], reason["line"]]),
        json!(["RecordParserException", "BAD_VALUE", 3])
    );
    let corrected: Vec<_> = rejected.into_iter().map(|byte| if byte == b'x' { b'2' } else { byte }).collect();
    desk.deliver("a.rejected-1.csv", corrected).once().ok();
    assert_eq!(desk.ids(), json!(["é", "è"]));
}

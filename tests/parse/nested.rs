use serde_json::json;

use super::{desk_with, parse};

const BATCHES: &str = "record: entry
format:
  header: false
  records:
    - name: batch
      match: {type: B}
      fields: [{name: type}, {name: entries, type: INTEGER, equals: count(entry)}]
    - name: entry
      parent: batch
      match: {type: [C, D]}
      fields: [{name: type}, {name: amount, type: DECIMAL}]
    - name: note
      parent: entry
      match: {type: N}
      fields: [{name: type}, {name: text}]
    - name: control
      parent: batch
      required: true
      match: {type: T}
      fields: [{name: type}, {name: debit, type: DECIMAL, equals: \"sum(../entry[type = 'D']/amount)\"}]
    - name: filler
      skip: true
      match: {type: X}
      fields: [{name: type}]";

const SOUND: &str = "B,2\nD,0.10\nN,one\nX\nN,two\nD,0.20\nT,0.30\nB,1\nC,5\nT,0\n";

#[test]
fn a_job_holds_its_descendants() {
    parse(BATCHES, SOUND).ok().gives(json!([
        {"type": "D", "amount": "0.10", "note": [{"type": "N", "text": "one"}, {"type": "N", "text": "two"}]},
        {"type": "D", "amount": "0.20", "note": []},
        {"type": "C", "amount": "5", "note": []},
    ]));
    let batches = parse(&BATCHES.replace("record: entry", "record: batch"), SOUND).ok().json();
    assert_eq!(batches[0]["entry"][0]["note"][1]["text"], "two");
    assert_eq!(batches[1]["control"], json!([{"type": "T", "debit": "0"}]));
}

#[test]
fn descendants_are_elements_in_xml_and_json_in_csv() {
    let desk = desk_with(BATCHES);
    desk.write("input", "B,1\nC,5\nN,x\nT,0\n");
    desk.run("parse input --parser p -o xml")
        .prints("<entry><type>C</type><amount>5</amount><note><type>N</type><text>x</text></note></entry>");
    let csv = desk.run("parse input --parser p -o csv").ok().stdout;
    assert_eq!(csv, "type,amount,note\nC,5,\"[{\"\"type\"\":\"\"N\"\",\"\"text\"\":\"\"x\"\"}]\"\n");
}

#[test]
fn a_control_figure_that_disagrees_fails_the_file_with_both_figures() {
    parse(BATCHES, SOUND.replace("T,0.30", "T,0.31"))
        .fails_with("CONTROL_MISMATCH")
        .says("line 7: `debit` of this `control` says `0.31`, but the file gives `0.30`");
    parse(BATCHES, SOUND.replace("B,1", "B,3")).fails_with("CONTROL_MISMATCH").says("line 8");
}

#[test]
fn an_entry_after_its_batchs_control_is_counted_too() {
    parse(BATCHES, "B,2\nD,1\nT,1\nD,1\n").fails_with("CONTROL_MISMATCH").says("line 3");
}

#[test]
fn a_missing_repeated_or_misplaced_record_fails_the_file() {
    parse(BATCHES, "B,1\nD,1\n").fails_with("BAD_STRUCTURE").says("this `batch` has no `control`");
    parse(BATCHES, "B,0\nT,0\nT,0\n").fails_with("BAD_STRUCTURE").says("line 3: this is a second `control`");
    parse(BATCHES, "B,0\nN,x\nT,0\n").fails_with("BAD_STRUCTURE").says("line 2: this `note` is not inside");
}

#[test]
fn any_bad_line_fails_the_file() {
    parse(BATCHES, SOUND.replace("C,5", "C,five")).fails_with("BAD_VALUE").says("line 9");
    parse(BATCHES, SOUND.replace("X\n", "Y\n")).fails_with("UNKNOWN_RECORD_TYPE").says("line 4");
}

#[test]
fn totals_are_checked_in_the_spelling_that_the_file_settles() {
    let file = format!("B;40001\n{}D;1,5\nT;40.000.001,5\n", "D;1.000\n".repeat(40_000));
    assert_eq!(parse(BATCHES, file).ok().json()[0]["amount"], "1000");
}

#[test]
fn a_field_may_be_checked_against_its_own_record() {
    let format = "format: {fields: [{name: a, type: INTEGER}, {name: b, type: INTEGER, equals: a * 2}]}";
    parse(format, "a,b\n1,2\n2,4\n").ok();
    parse(format, "a,b\n1,2\n2,5\n").fails_with("CONTROL_MISMATCH").says("line 3");
}

#[test]
fn a_blank_total_does_not_agree_with_a_blank_amount() {
    let kind = "{name: type, start: 1, length: 1}";
    let amount = "name: amount, start: 2, length: 4, type: DECIMAL";
    let keys = format!(
        "record: entry\nformat:\n  type: POSITIONAL\n  records:
  - {{name: entry, match: {{type: E}}, fields: [{kind}, {{{amount}}}]}}
  - {{name: control, match: {{type: C}}, fields: [{kind}, {{{amount}, equals: sum(../entry/amount)}}]}}"
    );
    parse(&keys, "E0100\nC0100\n").ok();
    parse(&keys, "E\nE0100\nC\n").fails_with("CONTROL_MISMATCH").says("line 3").says("is empty");
}

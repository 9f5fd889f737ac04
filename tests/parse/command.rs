use serde_json::json;

use super::{desk_with, parse, parse_undeclared};
use crate::support::{Desk, Outcome};

#[test]
fn with_no_manifest_every_column_is_text_as_written() {
    parse_undeclared("id,amount\n007, 1.50 \n").ok().gives(json!([{"id": "007", "amount": " 1.50 "}]));
}

#[test]
fn a_parser_takes_its_fields_from_its_pool() {
    let desk = Desk::new();
    desk.write(
        "flow.yaml",
        "kind: FileParser\nname: p\ninputDirectory: in\noutputs: [{datapool: q}]\n---\n\
        kind: Datapool\nname: q\nschema: [{name: n, type: INTEGER}]\n",
    );
    desk.write("a.csv", "note,N\n01,02\n");
    desk.run("parse a.csv --parser p -f flow.yaml").ok().gives(json!([{"n": 2, "note": "01"}]));
    desk.run("parse a.csv --parser other -f flow.yaml").exits(1).says("no parser `other`; choose one of `p`");
    desk.run("parse missing.csv").exits(1).says("cannot read `missing.csv`");
}

#[test]
fn rejects_go_to_stderr_and_the_rest_go_on() {
    parse("format: {fields: [{name: n, type: INTEGER}]}", "n\n1\nx\n3\n")
        .exits(3)
        .gives(json!([{"n": 1}, {"n": 3}]))
        .says("line 3: `n`: `x` is not an INTEGER")
        .says("[RecordParserException BAD_VALUE]");
}

#[test]
fn a_fault_on_the_last_line_of_a_long_file_prints_nothing() {
    parse_undeclared(format!("a,b\n{}1,\"open\n", "1,2\n".repeat(200_000)))
        .fails_with("UNCLOSED_QUOTE")
        .says("line 200002");
}

#[test]
fn a_long_file_keeps_its_order_and_all_its_rejects() {
    let is_bad = |n: &u32| n % 70_000 == 69_999;
    let lines: Vec<_> = (0..300_000).map(|n| if is_bad(&n) { "x".to_owned() } else { n.to_string() }).collect();
    let expected: Vec<_> = (0..300_000).filter(|n| !is_bad(n)).map(|n| format!("{{\"n\":{n}}}\n")).collect();
    let outcome = parse("format: {fields: [{name: n, type: INTEGER}]}", format!("n\n{}", lines.join("\n")));
    assert!(outcome.exits(3).says("line 280001").says("299996 read, 4 rejected").stdout == expected.concat());
}

#[test]
fn records_just_under_the_limit_are_read() {
    let value = "x".repeat(15 << 20);
    let outcome = parse_undeclared(format!("a\n{value}\nb\n{value}"));
    assert_eq!(outcome.ok().stdout.len(), 2 * value.len() + 3 * 9 + 1);
}

#[test]
fn a_bad_line_fails_the_file_when_jobs_hold_several_records() {
    for mode in ["processFileMode: FILE_BASED", "processFileMode: NUMBER_OF_RECORDS\nnumberOfRecords: 2"] {
        parse(mode, "a,b\n1,2\n3\n").fails_with("WRONG_FIELD_COUNT").says("line 3");
    }
}

#[test]
fn too_many_rejects_fail_the_file() {
    let file = "a,b\n1,2\n3\n4\n5,6\n";
    parse("maxRejected: 2", file).exits(3);
    parse("maxRejected: 1", file).fails_with("TOO_MANY_REJECTED").says("2 of 4 records");
    parse("maxRejected: 49%", file).fails_with("TOO_MANY_REJECTED");
    parse("", "a,b\n1\n").fails_with("NO_READABLE_RECORD").says("line 2");
}

#[test]
fn a_file_without_records_is_no_fault() {
    let desk = desk_with("");
    assert_eq!(desk.write("a.csv", "").run("parse a.csv").ok().stdout, "");
    assert_eq!(desk.write("a.csv", "a,b\n").run("parse a.csv -o csv").ok().stdout, "a,b\n");
}

#[test]
fn standard_input_is_read() {
    let desk = Desk::new();
    let input = std::fs::File::open(desk.write("a", "a,b\n1,2\n").path("a")).unwrap();
    Outcome::of(desk.command(&["parse", "-"]).stdin(input)).ok().gives(json!([{"a": "1", "b": "2"}]));
}

#[test]
fn csv_output_quotes_what_it_must() {
    let output = Desk::new().write("a.csv", "a;b\n\"x\"\"\";1,5\n").run("parse a.csv -o csv").ok().stdout;
    assert_eq!(output, "a,b\n\"x\"\"\",\"1,5\"\n");
}

#[test]
fn xml_is_well_formed_whatever_the_titles_and_values() {
    let file = "Order No,1st,a:b,<&>,größe\n\"a\r\nb\",<&]]>,\u{1}\u{ffff},'é',\n";
    let xml = Desk::new().write("a & b.csv", file).run_args(&["parse", "a & b.csv", "-o", "xml"]).ok().stdout;
    let package = sxd_document::parser::parse(&xml).unwrap();
    let text = |path: &str| sxd_xpath::evaluate_xpath(&package.as_document(), path).unwrap().string();
    assert_eq!(text("/FileParser/body/record/Order_x0020_No"), "a\r\nb");
    assert_eq!(text("/FileParser/body/record/_x0031_st"), "<&]]>");
    assert_eq!(text("/FileParser/body/record/a_x003A_b"), "_x0001__xFFFF_");
    assert_eq!(text("/FileParser/body/record/*[4]"), "'é'");
    assert_eq!(text("name(/FileParser/body/record/*[5])"), "größe");
    assert_eq!(text("count(/FileParser/header/*)"), "8");
    assert_eq!(text("/FileParser/header/fileName"), "a & b.csv");
    assert_eq!(text("/FileParser/header/size"), file.len().to_string());
    assert_eq!(text("/FileParser/header/eof"), "true");
}

#[test]
fn a_record_past_the_limit_is_refused() {
    let desk = Desk::new();
    std::fs::File::create(desk.path("a.csv")).unwrap().set_len(1 << 30).unwrap();
    desk.run("parse a.csv").fails_with("LIMIT_EXCEEDED").says("16 MiB");
    parse_undeclared(",".repeat(20_000)).fails_with("LIMIT_EXCEEDED").says("16,384");
}

#[test]
fn a_binary_file_is_named_for_what_it_is() {
    parse_undeclared(b"PK\x03\x04rest").fails_with("WRONG_FILE_TYPE").says("`type: XLSX`");
}

#[test]
fn json_and_markup_are_not_read_as_rows() {
    for file in ["[\n  {\"a\": 1}\n]", "{\"a\": 1}\n", "\u{feff}<?xml version=\"1.0\"?>\n<a/>", "\n<table>\n<td>1</td>"]
    {
        parse_undeclared(file).fails_with("WRONG_FILE_TYPE");
    }
    parse_undeclared("<DATE>,<OPEN>\n1,2\n").ok();
    parse_undeclared("[id],[name]\n1,2\n").ok();
}

use serde_json::json;

use super::{parse, parse_undeclared};

const FIELDS: &str = "format: {fields: [{name: id, required: true}, {name: n, type: INTEGER, column: Item Count}]}";

#[test]
fn a_quoted_line_end_is_kept_and_counted() {
    parse_undeclared("a,b\r\n1,\"x\r\ny\"\r\n\r\n2\r\n3,\"\"\"\"")
        .exits(3)
        .gives(json!([{"a": "1", "b": "x\r\ny"}, {"a": "3", "b": "\""}]))
        .says("line 5: the row has 1 value, but the header has 2");
}

#[test]
fn blanks_may_surround_quotes() {
    parse_undeclared("\"id\"; \"sum\"\n\"1\"; \"x;y\" \n").ok().gives(json!([{"id": "1", "sum": "x;y"}]));
}

#[test]
fn a_quote_inside_a_value_is_text() {
    parse_undeclared("a;b\n5\" pipe;c\n").ok().gives(json!([{"a": "5\" pipe", "b": "c"}]));
}

#[test]
fn text_after_a_closing_quote_is_bad() {
    parse_undeclared("a,b\n\"x\"y,1\n2,3\n").exits(3).says("BAD_QUOTE").gives(json!([{"a": "2", "b": "3"}]));
}

#[test]
fn a_stray_quote_does_not_swallow_records() {
    parse_undeclared("a,b\n1,\"x\n2,y\n3,\"z\"\n4,w\n").fails_with("UNCLOSED_QUOTE").says("line 2");
}

#[test]
fn the_delimiter_and_quote_may_be_anything() {
    let expected = || json!([{"a": "x|y", "b": "z||w"}]);
    parse("format: {delimiter: '||', quote: \"'\"}", "a||b\nx|y||'z||w'\n").ok().gives(expected());
    parse("format: {delimiter: '¦', quote: '§'}", "a¦b\nx|y¦§z||w§\n").ok().gives(expected());
    parse("format: {quote: ''}", "a,b\n\"x,y\n").ok().gives(json!([{"a": "\"x", "b": "y"}]));
}

#[test]
fn a_run_of_delimiters_may_count_as_one() {
    parse("format: {delimiter: ' ', repeatingDelimiter: true}", "a   b  c\n  1 \"\"   3  \n")
        .ok()
        .gives(json!([{"a": "1", "b": "", "c": "3"}]));
}

#[test]
fn line_ends_may_be_declared() {
    let custom = "userDefinedEol: '~~'\nendOfLine:";
    parse(&format!("{custom} USER_DEFINED"), "a,b~~1,x\ny~~2,\"~~\"~~\n")
        .ok()
        .gives(json!([{"a": "1", "b": "x\ny"}, {"a": "2", "b": "~~"}]));
    parse(&format!("{custom} SYSTEM_AND_USER_DEFINED"), "a\n1~~2\r3~4")
        .ok()
        .gives(json!([{"a": "1"}, {"a": "2"}, {"a": "3~4"}]));
}

#[test]
fn files_as_people_save_them_give_the_same_records() {
    for file in [
        "id,Item Count\n7,2\n",
        " ITEM COUNT ;Id\r\n2;7",
        "id\titem_count\r7\t2\r",
        "Stock, as of today\n\n,\nid|Item Count\n|\n7|2\n\n\n",
        "sep=:\nid:Item Count\n7:2\n",
        "id,Item Count,,\n7,2,,,\n\x1a",
        "Item Count, id\n2, 7\n",
        ",id,Item Count\n,7,2\n",
    ] {
        parse(FIELDS, file).ok().gives(json!([{"id": "7", "n": 2}]));
    }
}

#[test]
fn a_record_above_the_header_is_not_taken_for_a_title() {
    let fields = "format: {fields: [{name: id, required: true}, {name: n, type: DECIMAL}, {name: due, type: DATE}]}";
    let with = |above: &str| parse(fields, format!("{above}\nid,n,due\nC,3,\n"));
    for (above, says) in [
        ("A,10.00,2027-01-01\nB,20.00,2027-01-01", "line 1: this row reads as a record"),
        ("Report,,\nA,\"1.249,90\",soon", "line 2: this row reads as a record"),
        ("id,n\nA,1\nB,2", "line 1: this row reads as another header"),
    ] {
        with(above).fails_with("AMBIGUOUS_LAYOUT").says(says);
    }
    for above in ["Report,,", "Account,12345", "Account:,12345,", "Printed,2027-01-04,", ",EUR,", "id,n"] {
        with(above).ok().gives(json!([{"id": "C", "n": "3", "due": null}]));
    }
    parse("format: {fields: [{name: a}, {name: b}]}", "x,y\na,b\n1,2\n").fails_with("AMBIGUOUS_LAYOUT");
}

#[test]
fn a_total_under_the_table_is_no_record() {
    parse(FIELDS, "id,Item Count\na,2\nb,3\nTotal:,5\n\n").exits(3).says("line 4").says("TOTAL_ROW").says("2 read");
    parse(FIELDS, "id,Item Count\nShell,2\nEsso,3\nTotal,4\n").ok();
    parse(FIELDS, "id,Item Count\nShell,2\nEsso,3\nAral,5\n").ok();
}

#[test]
fn subtotals_are_no_records_and_stay_out_of_the_sums() {
    let file = "id,Item Count\na,5\nb,6\nSubtotal,11\nc,1\nd,2\nTOTAL,3\nTotal,9\nGrand Total,23\n";
    let kept = [("a", 5), ("b", 6), ("c", 1), ("d", 2), ("Total", 9)].map(|(id, n)| json!({"id": id, "n": n}));
    parse(FIELDS, file).exits(3).says("TOTAL_ROW").gives(kept.to_vec());
    parse(FIELDS, "id,Item Count\na,x\nTotal,1\nSubtotal,7\nTotal,9\n")
        .exits(3)
        .gives(json!([{"id": "Total", "n": 1}]));
}

#[test]
fn a_quoted_empty_value_is_no_blank_line() {
    let (file, records) = ("k\n1\n\"\"\n\n2\n", json!([{"k": "1"}, {"k": ""}, {"k": "2"}]));
    parse("", file).ok().gives(records.clone());
    parse("format: {fields: [{name: k}]}", file).ok().gives(records);
}

#[test]
fn a_wrong_header_names_the_missing_column() {
    parse(FIELDS, "key,Item Count\n1,2\n").fails_with("MISSING_COLUMN").says("lacks the column `id`");
    parse("format: {fields: [{name: a}]}", "x,y\n1,2\n").fails_with("MISSING_COLUMN").says("`a`");
    parse(FIELDS, "id,id\n1,2\n").fails_with("AMBIGUOUS_LAYOUT").says("`id` twice");
}

#[test]
fn a_missing_optional_column_is_null_and_a_required_value_is_needed() {
    parse(FIELDS, "id,x\n1,a\n,b\n").exits(3).says("MISSING_VALUE").gives(json!([{"id": "1", "n": null, "x": "a"}]));
}

#[test]
fn repeated_and_empty_titles_lose_nothing() {
    parse_undeclared("a,,a\n1,2,3\n").ok().gives(json!([{"a": "1", "column2": "2", "a_2": "3"}]));
}

#[test]
fn an_undeclared_layout_is_never_guessed() {
    parse_undeclared("a;b,c\n1;2,3\n").fails_with("AMBIGUOUS_LAYOUT").says("`delimiter`");
    parse_undeclared("Report\na;b\n1;2\n").fails_with("NO_READABLE_RECORD").says("declare the `fields`");
    parse_undeclared("a;b,c\n1;2\n").ok().gives(json!([{"a": "1", "b,c": "2"}]));
}

#[test]
fn without_a_header_columns_go_by_their_order() {
    parse("format: {header: false, trim: true, fields: [{name: a}, {name: b}]}", " 1,5 ; 2\n3;4\n")
        .ok()
        .gives(json!([{"a": "1,5", "b": "2"}, {"a": "3", "b": "4"}]));
    parse("format: {header: false}", "1,2\n").ok().gives(json!([{"column1": "1", "column2": "2"}]));
}

#[test]
fn record_types_may_be_told_by_their_number_of_values() {
    let format = "record: pair\nformat:\n  records:\n  - {name: pair, fields: [{name: a}, {name: b}]}\n  \
        - {name: triple, fields: [{name: x}, {name: y}, {name: z}]}";
    parse(format, "1,2\n3,4,5\n6\n").exits(3).says("UNKNOWN_RECORD_TYPE").gives(json!([{"a": "1", "b": "2"}]));
}

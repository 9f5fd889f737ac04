use serde_json::{Value, json};

use super::parse;
use crate::support::Outcome;

fn column(field: &str, values: &[&str]) -> Outcome {
    parse(
        &format!("format: {{delimiter: '|', fields: [{{name: v, type: {field}}}]}}"),
        format!("v\n{}\n", values.join("\n")),
    )
}

#[track_caller]
fn reads(field: &str, values: &[&str], expected: impl Into<Value>) {
    let found: Vec<_> = column(field, values).ok().json().iter().map(|record| record["v"].clone()).collect();
    assert_eq!(Value::from(found), expected.into());
}

#[test]
fn one_value_settles_a_columns_numbers() {
    reads("DECIMAL", &["1.249", "1.249,90"], ["1249", "1249.90"]);
    reads("DECIMAL", &["1.249", "1,249.90"], ["1.249", "1249.90"]);
    reads("DECIMAL", &["1,249", "0,125"], ["1.249", "0.125"]);
    reads("DOUBLE", &["1 249,5", "1\u{a0}000"], [1249.5, 1000.0]);
    reads("INTEGER", &["1,000", "12,34,567", "7.0"], [1000, 1_234_567, 7]);
}

#[test]
fn the_value_that_settles_it_may_be_the_last_of_a_long_file() {
    let mut values = vec!["03/01/2027"; 40_000];
    values.push("01/25/2027");
    assert_eq!(column("DATE", &values).ok().json()[0]["v"], "2027-03-01");
}

#[test]
fn negative_numbers_have_several_spellings() {
    reads("DECIMAL", &["-1.5", "1.5-", "(1.5)", "\u{2212}1.5", "+1.5"], ["-1.5", "-1.5", "-1.5", "-1.5", "1.5"]);
}

#[test]
fn one_value_settles_a_columns_dates() {
    reads("DATE", &["03/01/2027", "25/01/2027"], ["2027-01-03", "2027-01-25"]);
    reads("DATE", &["3/1/2027", "1/25/2027"], ["2027-03-01", "2027-01-25"]);
    reads("DATETIME", &["1/25/2027 12:05 AM", "1/2/2027 1:05:09 pm"], ["2027-01-25T00:05:00", "2027-01-02T13:05:09"]);
}

#[test]
fn some_dates_have_only_one_reading() {
    let dates = ["2027/1/3", "03.01.2027", "3 Jan 2027", "January 3, 2027", "20270103", "2027-01-03 00:00:00"];
    reads("DATE", &dates, ["2027-01-03"; 6]);
    reads("DATETIME", &["2027-01-03 09:30:00.50+0530"], ["2027-01-03T09:30:00.5+05:30"]);
}

#[test]
fn two_readings_fail_the_file_and_name_the_key() {
    column("DECIMAL", &["5", "1,249"]).fails_with("AMBIGUOUS_SPELLING").says("line 3: `v`").says("`decimalMark`");
    column("DATE", &["03/01/2027"]).fails_with("AMBIGUOUS_SPELLING").says("2027-01-03 or 2027-03-01").says("`pattern`");
    column("DATE", &["25/01/2027", "01/25/2027", "03/01/2027"]).fails_with("AMBIGUOUS_SPELLING").says("line 4");
}

#[test]
fn a_declared_spelling_needs_no_settling() {
    reads("DATE, pattern: '%m/%d/%Y'", &["03/01/2027"], ["2027-03-01"]);
    column("DATE, pattern: '%d.%m.%Y'", &["25.01.27"]).fails_with("NO_READABLE_RECORD");
    parse("format: {decimalMark: ',', fields: [{name: v, type: DECIMAL}]}", "v\n1.249\n")
        .ok()
        .gives(json!([{"v": "1249"}]));
}

#[test]
fn a_pattern_takes_no_short_or_signed_year_for_a_whole_one() {
    let dates = column("DATE, pattern: '%d.%m.%Y'", &["25.01.2027", "25.01.27", "4.4.-420", "01.01.0001"]).exits(3);
    assert_eq!(dates.says("line 3").says("line 4").json(), [json!({"v": "2027-01-25"}), json!({"v": "0001-01-01"})]);
    column("DATETIME, pattern: '%F %R %z'", &["2027-01-25 09:30 +0530", "2027-01-25 09:30 +053015"])
        .exits(3)
        .says("line 3");
}

#[test]
fn a_value_that_is_spelled_unlike_the_rest_is_rejected() {
    column("DECIMAL", &["1,5", "2.5", "3,5"]).exits(3).says("line 3: `v`: `2.5` is not spelled like the rest");
}

#[test]
fn digits_are_never_lost_silently() {
    for (field, good, bad) in [
        ("INTEGER", "1", "9223372036854775808"),
        ("INTEGER", "1", "1.5"),
        ("DECIMAL", "1", "1.23457E+15"),
        ("DECIMAL", "1", "0.12345678901234567890123456789"),
        ("DECIMAL", "1", "1,23,4"),
        ("DOUBLE", "1", "9007199254740993"),
        ("DOUBLE", "1", "NaN"),
        ("DATE", "2027-01-03", "2027-02-30"),
        ("DATE", "2027-01-03", "2027-01-03 09:30"),
        ("DATE", "2027-01-03", "25/01/27"),
        ("BOOLEAN", "Yes", "maybe"),
    ] {
        column(field, &[good, bad]).exits(3).says("line 3").says("1 read, 1 rejected");
    }
}

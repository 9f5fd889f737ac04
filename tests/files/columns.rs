//! How outputs decide what a file's columns are, when no format does.

use serde_json::json;

use super::desk;

const POOL: &str = "schema: [{name: id, unique: true}, {name: amount, type: DECIMAL}, {name: due, type: DATE}]";
const GERMAN: &str = "ID;AMOUNT;DUE\nA;1.249,90;25.01.2027\nB;2.000;\n";

#[test]
fn no_output_changes_an_amount() {
    for outputs in [
        "{datapool: work, map: {id: Id, amount: Amount, due: Due}}",
        "{datapool: work, map: {'*': ., file: /FileParser/header/fileName}}",
        "{datapool: work, when: Amount > 1000, map: {'*': ., amount: Amount}}",
        "{datapool: work}, {datapool: other}",
    ] {
        let desk = desk(&format!("outputs: [{outputs}]"), &format!("{POOL}\n---\nkind: Datapool\nname: other\n{POOL}"));
        desk.deliver("a.csv", GERMAN).once().ok();
        assert_eq!(desk.column("items list work", "/values/amount"), json!(["1249.90", "2000"]), "{outputs}");
        assert_eq!(desk.column("items list work", "/values/due"), json!(["2027-01-25", null]), "{outputs}");
    }
}

#[test]
fn a_datasource_is_read_in_the_same_way() {
    let feed = "kind: Datasource\nname: feed\nscriptFile: feed.sh\ninputData: ''\n\
                outputs: [{datapool: work, map: {id: ID, amount: AMOUNT}}]";
    let desk = desk("", &format!("{POOL}\n---\n{feed}"));
    desk.write("manifests/feed.sh", format!("printf '{GERMAN}'")).once().ok();
    assert_eq!(desk.column("items list work", "/values/amount"), json!(["1249.90", "2000"]));
}

#[test]
fn a_file_needs_each_mapped_column() {
    let desk = desk("outputs: [{datapool: work, map: {id: id, due: Deadline}}]", POOL);
    desk.deliver("a.csv", GERMAN).once().exits(3).prints("lacks the column `Deadline`");
}

#[test]
fn a_record_that_is_filtered_out_needs_no_required_value() {
    let desk = desk("outputs: [{datapool: work, when: amount > 0}]", POOL);
    desk.deliver("a.csv", "id,amount\nA,1\n,0\n,2\n").once().exits(3);
    assert_eq!(desk.receipt(1), [3, 1, 0, 1, 1]);
}

#[test]
fn columns_without_titles_keep_their_numbers() {
    let desk = desk("format: {header: false}\noutputs: [{datapool: work, map: {id: column3, amount: column1}}]", POOL);
    desk.deliver("a.csv", "5,x,A\n").once().ok();
    assert_eq!(desk.ids(), json!(["A"]));
}

#[test]
fn outputs_that_disagree_on_a_type_need_a_format() {
    let other = format!("{POOL}\n---\nkind: Datapool\nname: other\nschema: [{{name: amount}}]");
    let outputs = "outputs: [{datapool: work}, {datapool: other}]";
    desk(outputs, &other).run("validate").exits(1).says("two types, DECIMAL and TEXT").says("`format.fields`");
    let format = "format: {fields: [{name: id}, {name: amount, type: DECIMAL}]}";
    desk(&format!("{outputs}\n{format}"), &other).run("validate").ok();
}

#[test]
fn text_that_an_expression_would_misread_rejects_its_record() {
    for (keys, good, bad) in [
        ("when: X > 100, map: {id: id}", "500", "1.249,90"),
        ("when: X > 1, map: {id: id}", "2.50", "2.000"),
        ("when: X != 0, map: {id: id}", "5", "0,00"),
        ("when: X < '2027-02-01', map: {id: id}", "2027-01-25", "25.01.2027"),
        ("priority: X * 1, map: {id: id}", "5", "high"),
        ("map: {id: id, amount: X * 1}", "0.125", "2.000"),
        ("map: {id: id, amount: sum(X)}", "1249.900", "1,249"),
        ("map: {id: id, amount: number(X)}", "2.5", "2.000"),
        ("map: {id: id, amount: normalize-space(X)}", "2.5", "2.000"),
    ] {
        let desk = desk(&format!("outputs: [{{datapool: work, {keys}}}]"), POOL);
        desk.deliver("a.csv", format!("id;X\nA;{good}\nB;{bad}\n")).once().exits(3);
        assert_eq!((desk.ids(), desk.receipt(1)), (json!(["A"]), [2, 1, 0, 0, 1]), "{keys}");
        let reason = desk.read("manifests/in/error/a.rejected-1.csv.error.json");
        assert!(reason.contains("declare") && (reason.contains("in `X`") || keys.contains("normalize")), "{reason}");
    }
}

#[test]
fn text_as_a_condition_is_read_as_a_boolean_or_rejects_its_record() {
    let (yes, no) = (json!(["A", "B"]), json!(["C", "D", "E", "F"]));
    for (when, ids) in [
        ("x", &yes),
        ("x = true()", &yes),
        ("normalize-space(x) != false()", &yes),
        ("not(x)", &no),
        ("x = false()", &no),
    ] {
        let desk = desk(&format!("outputs: [{{datapool: work, when: '{when}'}}]"), "");
        desk.deliver("a.csv", "id,x\nA,true\nB,Yes\nC,false\nD,NO\nE,0\nF,\nG,N\n").once().exits(3);
        assert_eq!(&desk.ids(), ids, "{when}");
        let reason = desk.read("manifests/in/error/a.rejected-1.csv.error.json");
        assert!(reason.contains("`N` in `x`") && reason.contains("`!= ''`"), "{reason}");
    }
    let desk = desk("outputs: [{datapool: work, when: x}]", "");
    let lines = [("A", "1"), ("B", "0"), ("C", "null"), ("D", "0.0"), ("E", "\"no\"")];
    desk.deliver("a.jsonl", lines.map(|(id, x)| format!("{{\"id\": \"{id}\", \"x\": {x}}}\n")).concat()).once().ok();
    assert_eq!(desk.ids(), json!(["A"]));
}

#[test]
fn a_point_in_json_is_a_decimal_point() {
    let desk = desk("outputs: [{datapool: work, map: {id: id, amount: x * 1}}]", POOL);
    desk.deliver("a.jsonl", r#"{"id": "A", "x": "2.125"}"#).once().ok();
    assert_eq!(desk.column("items list work", "/values/amount"), json!(["2.125"]));
}

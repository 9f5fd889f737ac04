//! Jobs and JSON values through outputs to new items.

use nightdesk::route::{self, Delivery, Misfit, NewItem, Packed, Routed, Router};
use nightdesk::value::{FieldType, Value};
use nightdesk::workflow::Workflow;
use nightdesk::xpath::{Cell, Member, Object, Record, Shape};
use serde_json::{Map, json};

use crate::expressions::ledger::{ADDENDA, BATCH, CONTROL, ENTRY, Ledger, shape};
use crate::support::Desk;

const NOW: i64 = 1_000_000;

const POOLS: &str = "
kind: Settings
timeZone: Europe/Berlin
---
kind: Datapool
name: any
---
kind: Datapool
name: invoices
sequenceKey: concat(amount * 1, due)
schema:
  - {name: invoice, unique: true}
  - {name: amount, type: DECIMAL, required: true}
  - {name: due, type: DATE}
  - {name: urgent, type: BOOLEAN}
---
kind: Datapool
name: pairs
schema: [{name: b, unique: true}, {name: a, unique: true}]
---
kind: Datapool
name: typed
schema: [{name: at, type: DATETIME, unique: true}, {name: sum, type: DECIMAL, unique: true}]
";

/// The pools above, and an automation `bot` with these outputs.
fn workflow(outputs: &str) -> Workflow {
    let bot = format!("{POOLS}---\nkind: Automation\nname: bot\ncommand: [bot]\noutputs: {outputs}\n");
    let desk = Desk::with_manifest(&bot);
    Workflow::load(&[desk.path("manifests")]).unwrap()
}

fn object(json: &serde_json::Value) -> &Map<String, serde_json::Value> {
    json.as_object().unwrap()
}

fn admit(pool: &str, values: &serde_json::Value) -> Result<NewItem, Misfit> {
    route::admit(workflow("[]").pool(pool).unwrap(), object(values))
}

fn forward(outputs: &str, values: &serde_json::Value) -> Result<Vec<Delivery>, Misfit> {
    let (workflow, header) = (workflow(outputs), json!({"fileName": "a.csv"}));
    let (bot, from) = (workflow.automation("bot").unwrap(), workflow.pool("invoices").unwrap());
    route::forward(&workflow, bot, from, object(values), &route::Written::default(), Some(object(&header)), NOW)
}

fn router(outputs: &str, shape: &Shape) -> Result<Router, route::BindError> {
    let workflow = workflow(outputs);
    Router::new(&workflow.automation("bot").unwrap().outputs, None, None, shape, workflow.time_zone(), NOW)
}

fn items<'a>(router: &'a mut Router, record: impl Record<'a>) -> Result<Vec<NewItem>, Misfit> {
    let mut taken = Vec::new();
    router.route(record, &[], &mut taken).inspect_err(|_| assert!(taken.is_empty()))?;
    Ok(taken
        .into_iter()
        .filter_map(|taken| if let Routed::Item { item, .. } = taken { Some(item) } else { None })
        .collect())
}

fn row<'a>(fields: &[(&'a str, Value<'a>)]) -> Object<'a> {
    Object {
        members: fields.iter().map(|&(name, value)| Member { name, declared: None, cell: Cell::Lent(value) }).collect(),
        written: &[],
    }
}

fn text_columns(names: &[&str]) -> Shape {
    Shape::flat(names.iter().map(|name| ((*name).to_owned(), Some(FieldType::Text))).collect(), false)
}

#[test]
fn values_are_typed_with_the_schema_first() {
    let item = admit("invoices", &json!({"note": [1, "a\tb"], "due": "", "amount": 12.5, "invoice": 7})).unwrap();
    assert_eq!(item.values.to_json(), r#"{"invoice":"7","amount":"12.5","due":null,"note":[1,"a\tb"]}"#);
    assert_eq!(item.key.unwrap().text, "7");
    assert_eq!(item.sequence_key.as_deref(), Some("12.5"));
}

fn pack(values: &Map<String, serde_json::Value>) -> Packed {
    let names: Vec<_> = values.keys().map(|name| json!(name).to_string()).collect();
    let cells: Vec<_> = values.values().map(ToString::to_string).collect();
    Packed { names: names.join("\t").into(), cells: cells.join("\t") }
}

#[test]
fn packed_values_come_back_as_they_were() {
    for values in [json!({}), json!({"": ""}), json!({"a\tb": "\t\0\"", "c": {"d": [null, 1.5]}})] {
        let packed = pack(object(&values));
        assert_eq!(packed.to_json(), values.to_string());
        assert_eq!(&packed.to_map().unwrap(), object(&values));
        assert_eq!(admit("any", &values).unwrap().values, packed);
    }
}

#[test]
fn a_misfit_names_the_field_and_the_value() {
    let deep = |levels| (0..levels).fold(json!("]["), |inner, _| json!([inner]));
    assert!(admit("any", &json!({"a": deep(63)})).is_ok());
    for (values, code, says) in [
        (json!({"invoice": "", "amount": 1}), "MISSING_FIELD", "`invoice` is missing or empty"),
        (json!({"invoice": "a"}), "MISSING_FIELD", "`amount` is missing"),
        (json!({"invoice": "a", "amount": "1,5"}), "WRONG_TYPE", "field `amount` of datapool `invoices`: `1,5` is not"),
        (json!({"invoice": ["a"], "amount": 1}), "WRONG_TYPE", "out of the schema"),
        (json!({"invoice": "a", "amount": 1, "x": deep(64)}), "TOO_DEEP", "`x` is nested more than 64 deep"),
        (json!({"invoice": "a", "amount": 1, "x": "x".repeat(16 << 20)}), "TOO_LARGE", "16 MiB"),
    ] {
        let misfit = admit("invoices", &values).unwrap_err();
        assert!(misfit.code == code && misfit.message.contains(says), "{misfit:?}");
    }
}

#[test]
fn keys_are_equal_exactly_when_values_are() {
    let key = |pool, values| admit(pool, &values).unwrap().key.unwrap().text;
    assert_eq!(key("typed", json!({"at": "2027-01-25 10:00+01:00", "sum": "1.50"})), "2027-01-25T09:00:00Z|1.5");
    assert_eq!(key("typed", json!({"at": "2027-01-25", "sum": "-0.00"})), "2027-01-25T00:00:00|0");
    assert_eq!(key("pairs", json!({"a": "x|y", "b": "z\0"})), r"x\|y|z\0");
    assert_eq!(key("pairs", json!({"a": "x\\", "b": "y|z\\0"})), r"x\\|y\|z\\0");
    let long = |last| key("pairs", json!({"a": "x".repeat(300), "b": last}));
    assert!(long("1") != long("2") && long("1").len() == 66);
}

#[test]
fn the_digest_follows_the_other_schema_fields_alone() {
    let digest = |values| admit("invoices", &values).unwrap().key.unwrap().digest;
    let plain = digest(json!({"invoice": "a", "amount": "1.50"}));
    assert_eq!(digest(json!({"due": null, "amount": 1.5, "invoice": "b", "note": "x"})), plain);
    assert_ne!(digest(json!({"invoice": "a", "amount": "1.51"})), plain);
    assert_ne!(digest(json!({"invoice": "a", "amount": "1.50", "urgent": false})), plain);
    // Stored digests are compared with new ones, so this number must never change.
    assert_eq!(plain, xxhash_rust::xxh3::xxh3_64_with_seed(b"1.5", xxhash_rust::xxh3::xxh3_64(b"amount")) as i64);
}

#[test]
fn a_done_item_goes_through_when_map_priority_and_not_before() {
    let outputs = r#"
  - {datapool: any, when: "amount > 9.5 and not(urgent)", priority: "floor(amount div 2)", notBefore: due,
     map: {amount: amount * 2, "*": ., file: /FileParser/header/fileName}}
  - {datapool: any, when: "due < '2027-01-01'"}
  - {datapool: any, priority: 3, notBefore: 2s}
  - {directory: out, map: {id: invoice}}"#;
    let values = json!({"invoice": "a", "amount": "10.50", "due": "2027-01-25"});
    let deliveries = forward(outputs, &values).unwrap();
    let [
        Delivery::Item { item: mapped, pool },
        Delivery::Item { item: plain, .. },
        Delivery::File { output: 3, values: file },
    ] = &deliveries[..]
    else {
        panic!("{deliveries:?}")
    };
    assert_eq!(mapped.values.to_json(), r#"{"amount":"21.00","invoice":"a","due":"2027-01-25","file":"a.csv"}"#);
    let midnight_in_berlin = "2027-01-24T23:00:00Z".parse::<jiff::Timestamp>().unwrap().as_millisecond();
    assert_eq!((pool.name.as_str(), mapped.priority, mapped.not_before), ("any", 5, Some(midnight_in_berlin)));
    assert_eq!((plain.values.to_json(), plain.priority, plain.not_before), (values.to_string(), 3, Some(NOW + 2000)));
    assert_eq!(file, object(&json!({"id": "a"})));
}

#[test]
fn one_output_refuses_for_all() {
    for (second, code) in [
        ("{datapool: pairs}", "MISSING_FIELD"),
        ("{datapool: any, priority: amount}", "BAD_PRIORITY"),
        ("{datapool: any, notBefore: invoice}", "BAD_NOT_BEFORE"),
        ("{directory: out, map: {x: invoice * 2}}", "EXPRESSION_FAILED"),
    ] {
        let outputs = format!("[{{datapool: any}}, {second}]");
        assert_eq!(forward(&outputs, &json!({"invoice": "a", "amount": "11"})).unwrap_err().code, code);
        let mut router = router(&outputs, &text_columns(&["invoice", "amount"])).unwrap();
        let record = row(&[("invoice", Value::Text("a")), ("amount", Value::Text("11"))]);
        assert!(router.can_refuse());
        assert_eq!(router.check(&record, &[]).unwrap_err().code, code);
        assert_eq!(items(&mut router, &record).unwrap_err().code, code);
    }
}

#[test]
fn a_record_makes_the_same_item_as_its_json() {
    let mut router = router("[{datapool: invoices}]", &text_columns(&["note", "amount", "invoice"])).unwrap();
    let record = row(&[("note", Value::Text("")), ("amount", Value::Text("1.50")), ("invoice", Value::Text("007"))]);
    let (first, second) = (items(&mut router, &record).unwrap(), items(&mut router, &record).unwrap());
    let values = json!({"note": "", "amount": "1.50", "invoice": "007"});
    // The record's item also remembers that its text is a file's.
    let written = serde_json::from_value(json!([["invoice", "invoice"], ["note", "note"]])).unwrap();
    assert_eq!(first, [route::readmit(workflow("[]").pool("invoices").unwrap(), object(&values), &written).unwrap()]);
    assert!(std::sync::Arc::ptr_eq(&first[0].values.names, &second[0].values.names));
}

#[test]
fn a_plain_route_needs_no_check_and_a_missing_column_fails_the_file() {
    let columns = text_columns(&["amount"]);
    assert!(!router("[{datapool: any, map: {sum: amount}}, {directory: out}]", &columns).unwrap().can_refuse());
    let error = router("[{datapool: any, when: amout > 0}]", &columns).err().unwrap().to_string();
    assert_eq!(
        error,
        "`when: amout > 0` does not fit this input: `record` has no field `amout`; did you mean `amount`?"
    );
}

#[test]
fn records_of_an_open_shape_may_each_have_their_own_fields() {
    let mut router = router("[{datapool: any, when: not(skip)}]", &Shape::open()).unwrap();
    let mut json =
        |fields: &[(&str, Value)]| items(&mut router, &row(fields)).unwrap().pop().map(|item| item.values.to_json());
    assert_eq!(json(&[("a", Value::Json("[1.50,\t2]"))]).unwrap(), r#"{"a":[1.50,2]}"#);
    assert_eq!(json(&[("b", Value::Null), ("a", Value::Integer(1))]).unwrap(), r#"{"b":null,"a":1}"#);
    assert_eq!(json(&[("skip", Value::Boolean(true))]), None);
}

#[test]
fn nested_and_grouped_jobs_hold_lists_and_take_the_parsers_keys() {
    let ledger =
        Ledger::of(&[(BATCH, "ACME,1"), (ENTRY, "22,0.10,a"), (ADDENDA, "x"), (ENTRY, "27,0.20,b"), (CONTROL, "0")]);
    let workflow = workflow("[{datapool: any}]");
    let expression = |text| nightdesk::xpath::Expression::parse(text).unwrap();
    let grouped = Shape { grouped: true, ..shape(BATCH) };
    for (shape, record, key, values) in [
        (shape(ENTRY), ledger.line(3), "amount", r#"{"code":27,"amount":"0.20","memo":"b","addenda":[]}"#),
        (
            shape(ENTRY),
            ledger.line(1),
            "amount * 2",
            r#"{"code":22,"amount":"0.10","memo":"a","addenda":[{"line":2}]}"#,
        ),
        (grouped, ledger.group(), "batch/entry[code > 22]/amount", r#"{"records":[{"line":0}]}"#),
    ] {
        let (outputs, key) = (&workflow.automation("bot").unwrap().outputs, expression(key));
        let mut router = Router::new(outputs, Some(&key), Some(&key), &shape, workflow.time_zone(), NOW).unwrap();
        let item = items(&mut router, record).unwrap().remove(0);
        assert_eq!(item.values.to_json(), values);
        assert_eq!((item.sequence_key.as_deref(), item.reference.as_deref()), (Some("0.2"), Some("0.20")));
    }
}

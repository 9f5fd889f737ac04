//! The expression language, where it goes beyond XPath: types, exactness, errors and running totals.

pub mod ledger;
mod oracle;

use ledger::{ADDENDA, BATCH, CONTROL, ENTRY, Ledger, TRAILER, shape};
use nightdesk::value::{FieldType, Value};
use nightdesk::xpath::{Cell, Expression, Member, Object, Record, Shape, Yields};

const FIELDS: [(&str, Option<FieldType>, &str); 11] = [
    ("amount", Some(FieldType::Decimal), "10.50"),
    ("rate", Some(FieldType::Double), "0.1"),
    ("blank", Some(FieldType::Decimal), ""),
    ("due", Some(FieldType::Date), "2027-01-25"),
    ("sent", Some(FieldType::DateTime), "2027-01-25T01:00:00+02:00"),
    ("urgent", Some(FieldType::Boolean), "no"),
    ("held", Some(FieldType::Boolean), ""),
    ("Order No", Some(FieldType::Text), "007"),
    ("day", Some(FieldType::Text), "2027-02-01"),
    ("lines", None, r#"[{"qty": 2, "price": 0.10, "tags": ["a\"b"]}, {"qty": 1, "price": 0.20}]"#),
    ("none", None, "[]"),
];

fn order_shape() -> Shape {
    Shape::flat(FIELDS.iter().map(|(name, kind, _)| ((*name).to_owned(), *kind)).collect(), false)
}

/// The result as JSON, or the error.
fn result<'a>(expression: &'a Expression, record: impl Record<'a>) -> String {
    let mut json = Vec::new();
    match expression.value(record, &[Value::Text("/in/a.csv"), Value::Text("a.csv")]) {
        Ok(cell) => cell.get().write_json(&mut json),
        Err(error) => return error.to_string(),
    }
    String::from_utf8(json).unwrap()
}

#[track_caller]
fn assert_on_order(cases: &[(&str, &str)]) {
    let members = FIELDS.map(|(name, declared, text)| Member {
        name,
        declared,
        cell: Cell::Lent(declared.map_or(Value::Json(text), |kind| kind.parse(text).unwrap())),
    });
    let order = Object { members: members.into(), written: &[] };
    for (text, expected) in cases {
        let unbound = Expression::parse(text).unwrap();
        assert_eq!(result(&unbound, &order), *expected, "{text}");
        assert_eq!(result(&unbound.bind(&order_shape()).unwrap(), &order), *expected, "{text}, bound");
    }
}

fn ledger() -> Ledger {
    Ledger::of(&[
        (BATCH, "ACME,1"),
        (ENTRY, "22,0.10,a"),
        (ADDENDA, "note"),
        (ENTRY, "27,0.20,b"),
        (CONTROL, "0.30"),
        (BATCH, "Other,2"),
        (ENTRY, "27,5.00,c"),
        (CONTROL, "5"),
        (TRAILER, "5.30"),
    ])
}

#[test]
fn decimal_arithmetic_is_exact_or_an_error() {
    let inexact = "a number needs more than 28 digits, so it cannot be exact";
    assert_on_order(&[
        ("0.1 + 0.2 = 0.3", "true"),
        ("amount * 2", r#""21.00""#),
        ("concat(amount, ' ', amount * 2)", r#""10.50 21""#),
        ("amount = '10.5' and rate = 0.1", "true"),
        ("9223372036854775807 + 1", r#""9223372036854775808""#),
        ("9007199254740993 = 9007199254740992", "false"),
        ("7 div 2", r#""3.5""#),
        ("1 div 3", "0.3333333333333333"),
        ("round(-2.5)", "-2"),
        ("1000000000000000000000000000 + 0.001", inexact),
        ("0.000000000000001 * 0.000000000000001", inexact),
        ("amount div 0", "the result is not a number, because it divides by zero or reads text that spells no number"),
    ]);
}

#[test]
fn null_is_an_empty_element_and_a_boolean_is_its_value() {
    assert_on_order(&[
        ("blank", "null"),
        ("blank + 1", "null"),
        ("blank = '' and blank != 0 and not(blank < 1) and count(blank) = 1", "true"),
        ("boolean(blank)", "false"),
        ("amount and due and urgent[. = false()] and day/text() and lines", "true"),
        ("urgent or held", "false"),
        ("urgent = false() and urgent = 'false' and held = ''", "true"),
    ]);
}

#[test]
fn text_is_never_taken_for_nan_unless_number_asks_for_it() {
    let refusal = "`2027-02-01` in `day` is not a plain number, such as 1249.90; \
                   correct it, or declare the field's `type`, in a `format` or a `schema`";
    for text in ["day > 1", "0 != day", "day = amount", "day + 1", "round(day)", "sum(day)", "string(day) < '5'"] {
        assert_on_order(&[(text, refusal)]);
    }
    assert_on_order(&[("number(day) > 1", "false"), ("day = 'x'", "false"), ("day > blank", "false")]);
}

#[test]
fn dates_compare_as_dates() {
    assert_on_order(&[
        ("due > '2027-01-24T23:59:59' and due = '2027-01-25T00:00:00' and due < day", "true"),
        ("day >= '2027-01-31'", "true"),
        ("sent = '2027-01-24T23:00:00Z' and sent < '2027-01-25T00:00:00Z' and sent > due", "true"),
        ("substring(due, 1, 4)", r#""2027""#),
    ]);
}

#[test]
fn paths_reach_odd_names_the_header_and_nested_json() {
    assert_on_order(&[
        ("*[name() = 'Order No']", r#""007""#),
        ("/tns:FileParser/tns:header/tns:fileName", r#""a.csv""#),
        ("/FileParser/body/record/due", r#""2027-01-25""#),
        ("sum(lines/price)", r#""0.30""#),
        ("lines[2]/price", "0.20"),
        ("lines/tags", r#"["a\"b"]"#),
        ("lines[qty = 1 and ../amount > 1]", r#"[{"qty": 1, "price": 0.20}]"#),
        ("lines[qty > 5]", "[]"),
        ("none", "[]"),
        ("count(none)", "0"),
        ("lines/qty = 1 and lines/qty != 1 and not(none != 1)", "true"),
        ("lines/qty < 2 and 0.15 < lines/price and lines/qty > lines/qty and not(lines[1.5])", "true"),
        ("lines/qty", "the path leads to 2 values; choose one, as in `entry[1]/amount`, or take the list of records"),
    ]);
}

#[test]
fn paths_reach_ancestors_descendants_and_the_records_of_a_group() {
    let ledger = ledger();
    let group = Shape { grouped: true, ..shape(BATCH) };
    for (text, shape, record, yields, expected) in [
        ("../company", shape(ENTRY), ledger.line(6), Yields::Value(FieldType::Text), r#""Other""#),
        ("entry", shape(BATCH), ledger.line(0), Yields::List, r#"[{"line":1},{"line":3}]"#),
        ("entry[2]", shape(BATCH), ledger.line(0), Yields::Record, r#"{"line":3}"#),
        ("addenda", shape(ENTRY), ledger.line(3), Yields::List, "[]"),
        ("sum(batch/entry/amount)", group.clone(), ledger.group(), Yields::Number, r#""5.30""#),
        ("records[2]/number + 1", group, ledger.group(), Yields::Value(FieldType::Integer), "3"),
    ] {
        let bound = Expression::parse(text).unwrap().bind(&shape).unwrap();
        assert_eq!((bound.yields(), result(&bound, record).as_str()), (yields, expected), "{text}");
    }
}

#[test]
fn a_mistake_is_pointed_at_with_a_way_forward() {
    let (order, entry) = (&order_shape(), &shape(ENTRY));
    for (text, shape, at, says) in [
        ("amout > 0", order, "amout", "did you mean `amount`?"),
        ("OrderNo", order, "OrderNo", "did you mean `*[name() = 'Order No']`?"),
        ("*[name() = 'Order Nr']", order, "name() = 'Order Nr'", "`record` has no field `Order Nr`"),
        ("day = OPEN", order, "OPEN", "write `'OPEN'` if it is text"),
        ("urgent = true", order, "true", "did you mean `true()`?"),
        ("urgent = 'yes'", order, "'yes'", "`true()` or `false()`"),
        ("fileName", order, "fileName", "`/FileParser/header/fileName`"),
        ("due > 2027-01-01", order, "2027-01-01", "write a date in quotes"),
        ("due > '01/02/2027'", order, "'01/02/2027'", "is not a date"),
        ("due + 1", order, "due", "a date is not a number"),
        ("amount > '1,5'", order, "'1,5'", "is not a number"),
        ("day + '-x'", order, "'-x'", "`concat(a, b)`"),
        ("amount == 1", order, "==", "write `=`"),
        ("urgent AND held", order, "AND", "lower case"),
        ("//amount", order, "//", "write the whole path"),
        ("child::amount", order, "::", "not supported"),
        ("Order No", order, "No", "`*[name() = 'Order No']`"),
        ("startswith(day, 'a')", order, "startswith", "did you mean `starts-with`?"),
        ("concat(day)", order, "concat(day)", "give it 2 or more, not 1"),
        ("count(1)", order, "1", "takes a path"),
        ("day = 'é", order, "'é", "no closing quote"),
        ("company", entry, "company", "did you mean `../company`?"),
        ("count(../entry)", entry, "entry", "not at hand"),
        ("company", &Shape { grouped: true, ..self::shape(BATCH) }, "company", "`batch[1]/company`"),
    ] {
        let error = Expression::parse(text).and_then(|expression| expression.check(shape)).unwrap_err();
        assert!(&text[error.span.clone()] == at && error.to_string().contains(says), "{text}: {error:?}");
    }
    assert_eq!(Expression::parse("any/thing").unwrap().check(&Shape::open()), Ok(Yields::Unknown));
}

#[test]
fn nesting_is_limited_but_width_is_not() {
    for piece in ["(", "-", "a[", "not(", "1+", "a/", "../"] {
        let error = Expression::parse(&(piece.repeat(100_000) + "1")).unwrap_err();
        assert_eq!(error.message, "the expression is nested more than 64 deep", "{piece}");
    }
    assert_on_order(&[
        (&format!("{}true(){}", "not(".repeat(64), ")".repeat(64)), "true"),
        (&("amount = 1 or ".repeat(5000) + "amount = 10.5"), "true"),
    ]);
}

/// What `equals` expects of the first field of the record at `index`, if that differs.
fn mismatch(equals: &str, index: usize) -> Option<String> {
    let ledger = ledger();
    let holder = ledger.line(index);
    let mut totals = Expression::parse(equals).unwrap().totals(&shape(holder.kind())).unwrap();
    for line in (0..=index).map(|index| ledger.line(index)) {
        if Some(line.kind()) == totals.scope() {
            totals.reset();
        }
        totals.feed(line.kind(), line, &[]).unwrap();
    }
    totals.mismatch(holder.field(0), holder, &[]).unwrap()
}

#[test]
fn equals_keeps_running_totals_for_its_scope() {
    for (equals, index, expected) in [
        ("sum(../entry/amount)", 4, None),
        ("sum(../entry/amount)", 7, None),
        ("sum(../batch/control/total)", 8, None),
        ("sum(/FileParser/body/batch/entry/amount)", 8, None),
        ("sum(../entry[code mod 10 >= 5]/amount) mod 10000000000", 4, Some("0.20")),
        ("count(../entry) + count(../entry/addenda) + ../number", 4, Some("4")),
        ("sum(../batch[company = 'ACME']/entry[code = 27]/amount)", 8, Some("0.20")),
        ("../entry/amount", 4, Some("0.10")),
        ("../entry/amount", 7, None),
    ] {
        assert_eq!(mismatch(equals, index).as_deref(), expected, "{equals} at {index}");
    }
}

#[test]
fn equals_refuses_what_would_need_memory() {
    for (equals, says) in [
        ("sum(../entry[last()]/amount)", "by position"),
        ("count(../entry[addenda])", "not at hand"),
        ("count(../entry) + count(../../batch)", "different parts of the file"),
        ("sum(../entry/amout)", "did you mean `amount`?"),
        ("count(../../bach)", "did you mean `batch`?"),
    ] {
        let error = Expression::parse(equals).unwrap().totals(&shape(CONTROL)).unwrap_err().to_string();
        assert!(error.contains(says), "{equals}: {error}");
    }
}

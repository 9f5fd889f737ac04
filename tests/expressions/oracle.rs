//! Random expressions on random jobs, against sxd-xpath on the same job as XML.
//!
//! Amounts are multiples of a quarter and divisors are powers of two, so that its doubles are exact too. Where it departs from
//! the standard, it is not asked: `!=` and `<` on node sets, and positions that are not whole. Text that spells
//! no number, which is refused here and NaN there, becomes one only through `number()`. A field as a condition,
//! which is its value here and true there, is only counted.

use fastrand::Rng;
use nightdesk::value::Value;
use nightdesk::xpath::{EvalError, Expression};

use super::ledger::{ADDENDA, BATCH, ENTRY, Ledger, shape};

const TEXTS: [&str; 8] = ["", "a", "ab", "b a", " a  b ", "é1", "7", "-2.5"];

/// For a batch and for an entry: paths to numbers, to text, and to records.
const PATHS: [[&[&str]; 3]; 2] = [
    [
        &[
            "number",
            "./number",
            "entry{}/code",
            "entry{}/amount",
            "/FileParser/body/batch/entry{}/amount",
            "entry/../number",
        ],
        &[
            "company",
            "entry{}/memo",
            "entry/addenda/memo",
            "./*[name() = 'company']",
            "./*[1]",
            "company/text()",
            "./*/memo",
        ],
        &["entry{}", "entry{}{}", "entry{}/addenda", "entry/addenda/..", "./*", "entry/*", "../batch", "."],
    ],
    [
        &["code", "amount", "../number", "amount[. > 0]"],
        &["memo", "addenda/memo", "addenda[last()]/memo", "../company"],
        &["addenda", "addenda[2]", "../entry", "./*[position() > 2]"],
    ],
];

/// For a batch and for an entry: paths that are true if they find anything.
const PRESENT: [&[&str]; 2] = [
    &[
        "entry{}",
        "entry{}{}",
        "entry{}/addenda",
        "entry/addenda/..",
        "./*",
        "entry/*",
        "../batch",
        ".",
        "company/text()",
    ],
    &["addenda", "addenda[2]", "../entry", "./*[position() > 2]", "amount[. = 0]", "memo[. != '']"],
];

struct Writer(Rng);

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.0.usize(..choices.len())]
    }

    fn ledger(&mut self) -> Ledger {
        let mut lines = vec![(BATCH, format!("{},{}", self.pick(&TEXTS), self.0.i8(-3..9)))];
        for _ in 0..self.0.usize(..5) {
            let amount = self.pick(&["", "0", "1", "7", "-2.5", "0.25", "12.75"]);
            lines.push((ENTRY, format!("{},{amount},{}", self.0.u8(..9), self.pick(&TEXTS))));
            for _ in 0..self.0.usize(..3) {
                lines.push((ADDENDA, self.pick(&TEXTS).to_owned()));
            }
        }
        Ledger(lines)
    }

    /// Fills a template: `{n}` a number, `{t}` text, `{b}` a boolean, `{N}`, `{T}`, `{R}`, `{P}` paths,
    /// `{}` maybe a predicate.
    fn fill(&mut self, template: &str, at: usize, depth: usize) -> String {
        let Some((before, rest)) = template.split_once('{') else { return template.to_owned() };
        let (hole, after) = rest.split_once('}').unwrap();
        let choices: &[&str] = match (hole, depth) {
            ("N", _) => PATHS[at][0],
            ("T", _) => PATHS[at][1],
            ("R", _) => PATHS[at][2],
            ("P", _) => PRESENT[at],
            ("", 0) => &[""],
            ("", _) => &["", "[{b}]", "[{b}]", "[2]", "[last()]", "[position() < last()]", "[floor({n})]"],
            ("n", 0) => &["0", "1", "2", "3.5", ".25", "{N}"],
            ("t", 0) => &["''", "'a'", "\"b a\"", "' '", "{T}"],
            ("b", 0) => &["true()", "false()", "count({R}) > 0", "count({T}) > 0", "{P}"],
            ("n", _) => &[
                "{N}",
                "{n} + {n}",
                "{n} - {n}",
                "({n}) * {n}",
                "-{n}",
                "({n}) div 4",
                "({n}) mod 3",
                "count({R})",
                "sum({N})",
                "floor({n})",
                "ceiling({n})",
                "round({n})",
                "string-length({t})",
                "number({b})",
                "number({T})",
            ],
            ("t", _) => &[
                "{T}",
                "concat({t}, '-', {N})",
                "substring({t}, {n})",
                "substring({t}, {n}, {n})",
                "string({R})",
                "substring-before({t}, {t})",
                "substring-after({t}, {t})",
                "normalize-space({t})",
                "name({R})",
                "translate({t}, 'ab ', 'X')",
                "string({b})",
            ],
            _ => &[
                "{b} and {b}",
                "{b} or {b}",
                "not({b})",
                "0 + {n} < 0 + {n}",
                "0 + {n} >= 0 + {n}",
                "{n} = 0 + {n}",
                "1 * {n} != 0 + {n}",
                "{t} = {t}",
                "string({t}) != string({t})",
                "number({T}) <= number({N})",
                "string({N}) <= number({N})",
                "contains({t}, {t})",
                "starts-with({t}, {t})",
                "boolean(0 + {n})",
                "boolean(string({t}))",
                "{P} = boolean({b})",
                "{N} = ''",
            ],
        };
        let choice = self.pick(choices);
        let inner = self.fill(choice, if hole.is_empty() { ENTRY } else { at }, depth.saturating_sub(1));
        format!("{before}{inner}{}", self.fill(after, at, depth))
    }
}

#[test]
fn it_agrees_with_an_xpath_engine() {
    let mut writer = Writer(Rng::with_seed(1));
    let shape = shape(BATCH);
    for _ in 0..150 {
        let ledger = writer.ledger();
        let package =
            sxd_document::parser::parse(&format!("<FileParser><body>{}</body></FileParser>", ledger.line(0).xml()));
        let package = package.unwrap();
        let document = package.as_document();
        let batch = sxd_xpath::evaluate_xpath(&document, "/FileParser/body/batch").unwrap();
        let sxd_xpath::Value::Nodeset(batch) = batch else { panic!("no batch") };
        let (context, batch) = (sxd_xpath::Context::new(), batch.document_order_first().unwrap());
        for _ in 0..60 {
            let template = writer.pick(&["boolean({b})", "number({n})", "string({t})"]);
            let text = writer.fill(template, BATCH, 4);
            let compiled = sxd_xpath::Factory::new().build(&text).expect(&text).unwrap();
            let expected = compiled.evaluate(&context, batch).unwrap();
            let unbound = Expression::parse(&text).unwrap_or_else(|error| panic!("{text}: {error}"));
            let bound = unbound.bind(&shape).unwrap_or_else(|error| panic!("{text}: {error}"));
            for expression in [&unbound, &bound] {
                let found = expression.value(ledger.line(0), &[]);
                let agrees = match (&expected, found.as_ref().map(|cell| cell.get())) {
                    (sxd_xpath::Value::Number(number), Ok(Value::Null) | Err(EvalError::NotANumber)) => number.is_nan(),
                    (sxd_xpath::Value::Number(number), Ok(value)) => value.to_string().parse() == Ok(*number),
                    (_, value) => value.is_ok_and(|value| value.to_string() == expected.string()),
                };
                assert!(agrees, "{text}\ngave {found:?}, not {expected:?}, on\n{}", ledger.line(0).xml());
            }
        }
    }
}

#[test]
fn no_text_makes_it_panic() {
    const PIECES: [&str; 30] = [
        "(",
        ")",
        "[",
        "]",
        "/",
        "..",
        ".",
        "*",
        "'",
        "\"",
        ",",
        "-",
        " ",
        ":",
        "é",
        "0",
        "=",
        "<",
        " div ",
        " mod ",
        "79228162514264337593543950335",
        ".0000000000000000000000000001",
        "9223372036854775807",
        "entry",
        "amount",
        "round(",
        "sum(",
        "text()",
        "substring(",
        "/FileParser",
    ];
    let mut writer = Writer(Rng::with_seed(2));
    let (ledger, shape) = (writer.ledger(), shape(BATCH));
    let mut evaluated = 0;
    for _ in 0..60_000 {
        let text: String = (0..writer.0.usize(..8)).map(|_| writer.pick(&PIECES)).collect();
        match Expression::parse(&text) {
            Err(error) => assert!(text.get(error.span).is_some(), "{text}"),
            Ok(expression) => {
                let _ = (expression.bind(&shape), expression.totals(&shape), expression.value(ledger.line(0), &[]));
                evaluated += 1;
            }
        }
    }
    assert!(evaluated > 1000);
}

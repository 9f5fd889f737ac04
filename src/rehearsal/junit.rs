//! The verdicts as JUnit XML, which CI systems show test by test.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Conclusion, Verdict};

pub fn junit(verdicts: &[Verdict]) -> io::Result<Vec<u8>> {
    let count = |result| verdicts.iter().filter(|verdict| verdict.result == result).count().to_string();
    let totals = [
        ("name", "nightdesk".to_owned()),
        ("tests", verdicts.len().to_string()),
        ("failures", count(Conclusion::Failed)),
        ("errors", count(Conclusion::Error)),
        ("time", seconds(verdicts.iter().map(|verdict| verdict.elapsed_ms).sum())),
    ];
    let totals = || totals.iter().map(|(key, value)| (*key, value.as_str()));
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals()).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals());
        suite.write_inner_content(|xml| verdicts.iter().try_for_each(|verdict| case(xml, verdict))).map(drop)
    })?;
    Ok([xml.into_inner(), b"\n".into()].concat())
}

fn case(xml: &mut Writer<Vec<u8>>, verdict: &Verdict) -> io::Result<()> {
    let (file, line, time) = (legal(&verdict.file), verdict.line.to_string(), seconds(verdict.elapsed_ms));
    let facts =
        [("name", &*legal(&verdict.name)), ("classname", &file), ("file", &file), ("line", &line), ("time", &time)];
    let case = xml.create_element("testcase").with_attributes(facts);
    let Some(first) = verdict.findings.first() else { return case.write_empty().map(drop) };
    case.write_inner_content(|xml| {
        xml.create_element(if verdict.result == Conclusion::Failed { "failure" } else { "error" })
            .with_attribute(("message", &*legal(&first.message)))
            .write_text_content(BytesText::new(&legal(&verdict.explanation())))
            .map(drop)
    })
    .map(drop)
}

fn seconds(millis: i64) -> String {
    format!("{:.3}", millis as f64 / 1000.0)
}

/// XML has no way to write these characters, not even escaped.
fn legal(text: &str) -> String {
    text.replace(|c: char| (c < ' ' && !matches!(c, '\n' | '\t')) || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

//! The least workbook that holds some rows of text, so that a Test needs no binary file beside it.

use std::fmt::Write as _;
use std::io::{Cursor, Write};

use quick_xml::escape::escape;
use zip::write::{SimpleFileOptions, ZipWriter};

const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006/relationships";

pub(super) fn of(sheet: &str, rows: &[Vec<String>]) -> anyhow::Result<Vec<u8>> {
    let mut data = String::new();
    for row in rows {
        data += "<row>";
        for cell in row {
            write!(data, r#"<c t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>"#, escape(cell))?;
        }
        data += "</row>";
    }
    let link = |kind: &str, target: &str| {
        let link = format!(r#"<Relationship Id="rId1" Type="{RELATIONS}/{kind}" Target="{target}"/>"#);
        format!(r#"<Relationships xmlns="{PACKAGE}">{link}</Relationships>"#)
    };
    let sheets = format!(r#"<sheets><sheet name="{}" sheetId="1" r:id="rId1"/></sheets>"#, escape(sheet));
    let parts = [
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", format!(r#"<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}">{sheets}</workbook>"#)),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/sheet1.xml")),
        ("xl/worksheets/sheet1.xml", format!(r#"<worksheet xmlns="{MAIN}"><sheetData>{data}</sheetData></worksheet>"#)),
    ];
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(name, SimpleFileOptions::default())?;
        archive.write_all(content.as_bytes())?;
    }
    Ok(archive.finish()?.into_inner())
}

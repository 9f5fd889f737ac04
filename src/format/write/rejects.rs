//! A file of rejected records, which can be corrected and dropped again.

use std::io::{self, Seek, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::xml;
use crate::format::check::Checked;
use crate::format::encoding::Encoding;
use crate::format::rows::Container;

/// Writes the header and each record as their source had them: in its encoding, or as a workbook.
pub struct RejectsWriter<W: Write + Seek>(Target<W>);

enum Target<W: Write + Seek> {
    Text(W, Encoding),
    Workbook(Box<ZipWriter<W>>),
}

impl<W: Write + Seek> RejectsWriter<W> {
    pub fn new(source: &Checked, mut out: W) -> io::Result<Self> {
        let mut writer = Self(match &source.layout.container {
            Container::Sheet(name) => Target::Workbook(Box::new(begin_workbook(name, out)?)),
            Container::Text(_) => {
                if source.source.mark_length > 0 {
                    out.write_all(&source.source.encoding.encode("\u{feff}"))?;
                }
                Target::Text(out, source.source.encoding)
            }
        });
        writer.write(source.header_text())?;
        Ok(writer)
    }

    /// Takes a `Reject::text`.
    pub fn write(&mut self, text: &str) -> io::Result<()> {
        match &mut self.0 {
            Target::Text(out, encoding) => out.write_all(&encoding.encode(text)),
            Target::Workbook(sheet) => {
                for row in
                    csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes()).records()
                {
                    let cells: Vec<_> = row?.iter().map(cell).collect();
                    write!(sheet, "<row>{}</row>", cells.concat())?;
                }
                Ok(())
            }
        }
    }

    pub fn finish(self) -> io::Result<W> {
        let mut out = match self.0 {
            Target::Text(out, _) => out,
            Target::Workbook(mut sheet) => {
                sheet.write_all(b"</sheetData></worksheet>")?;
                sheet.finish()?
            }
        };
        out.flush().map(|()| out)
    }
}

/// A cell is a number only if it would be read back as the same text.
fn cell(text: &str) -> String {
    if text.len() <= 15 && text.parse::<f64>().is_ok_and(|number| number.is_finite() && number.to_string() == text) {
        format!("<c><v>{text}</v></c>")
    } else {
        format!(r#"<c t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>"#, xml::escaped(text))
    }
}

/// Writes the least that makes a workbook, up to the first row of its one sheet.
fn begin_workbook<W: Write + Seek>(sheet: &str, out: W) -> io::Result<ZipWriter<W>> {
    const SCHEMAS: &str = "http://schemas.openxmlformats.org";
    const TYPE: &str = "application/vnd.openxmlformats";
    let relationship = |kind: &str, target: &str| {
        format!(
            r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships"><Relationship Id="rId1"
            Type="{SCHEMAS}/officeDocument/2006/relationships/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let types = format!(
        r#"<Types xmlns="{SCHEMAS}/package/2006/content-types">
        <Default Extension="rels" ContentType="{TYPE}-package.relationships+xml"/>
        <Override PartName="/xl/workbook.xml" ContentType="{TYPE}-officedocument.spreadsheetml.sheet.main+xml"/>
        <Override PartName="/xl/worksheets/sheet1.xml" ContentType="{TYPE}-officedocument.spreadsheetml.worksheet+xml"/>
        </Types>"#
    );
    let workbook = format!(
        r#"<workbook xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{SCHEMAS}/officeDocument/2006/relationships">
        <sheets><sheet name="{}" sheetId="1" r:id="rId1"/></sheets></workbook>"#,
        quick_xml::escape::escape(sheet)
    );
    let mut archive = ZipWriter::new(out);
    for (name, content) in [
        ("[Content_Types].xml", types),
        ("_rels/.rels", relationship("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", workbook),
        ("xl/_rels/workbook.xml.rels", relationship("worksheet", "worksheets/sheet1.xml")),
        ("xl/worksheets/sheet1.xml", format!(r#"<worksheet xmlns="{SCHEMAS}/spreadsheetml/2006/main"><sheetData>"#)),
    ] {
        archive.start_file(name, SimpleFileOptions::default())?;
        archive.write_all(content.as_bytes())?;
    }
    Ok(archive)
}

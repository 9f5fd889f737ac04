//! Writes the least that makes a workbook of one sheet, whose cells are read back as they were given.

use std::io::{self, Seek, Write};

use indexmap::IndexSet;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::xml;
use crate::format::rows::{Batch, Origin};

const SCHEMAS: &str = "http://schemas.openxmlformats.org";
const TYPE: &str = "application/vnd.openxmlformats";
/// The number formats below this are built in.
const FIRST_FORMAT: usize = 164;

pub struct SheetWriter<W: Write + Seek> {
    archive: ZipWriter<W>,
    /// The number formats in use. Style 0 has none, and each further style has one of these.
    formats: IndexSet<String>,
}

impl<W: Write + Seek> SheetWriter<W> {
    pub fn new(sheet: &str, out: W) -> io::Result<Self> {
        let types = format!(
            r#"<Types xmlns="{SCHEMAS}/package/2006/content-types">
            <Default Extension="rels" ContentType="{TYPE}-package.relationships+xml"/>
            <Override PartName="/xl/workbook.xml" ContentType="{TYPE}-officedocument.spreadsheetml.sheet.main+xml"/>
            <Override PartName="/xl/styles.xml" ContentType="{TYPE}-officedocument.spreadsheetml.styles+xml"/>
            <Override PartName="/xl/worksheets/sheet1.xml" ContentType="{TYPE}-officedocument.spreadsheetml.worksheet+xml"/>
            </Types>"#
        );
        let workbook = format!(
            r#"<workbook xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{SCHEMAS}/officeDocument/2006/relationships">
            <sheets><sheet name="{}" sheetId="1" r:id="worksheet"/></sheets></workbook>"#,
            quick_xml::escape::escape(sheet)
        );
        let mut writer = Self { archive: ZipWriter::new(out), formats: IndexSet::new() };
        writer.begin("[Content_Types].xml", &types)?;
        writer.begin("_rels/.rels", &relationships(&[("officeDocument", "xl/workbook.xml")]))?;
        writer.begin("xl/workbook.xml", &workbook)?;
        let parts = [("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")];
        writer.begin("xl/_rels/workbook.xml.rels", &relationships(&parts))?;
        let start = format!(r#"<worksheet xmlns="{SCHEMAS}/spreadsheetml/2006/main"><sheetData>"#);
        writer.begin("xl/worksheets/sheet1.xml", &start)?;
        Ok(writer)
    }

    pub fn write(&mut self, batch: &Batch) -> io::Result<()> {
        for row in &batch.rows {
            let cells: Vec<_> =
                batch.cells_of(row).iter().map(|cell| self.cell(cell.span.of(&batch.text), cell.origin)).collect();
            write!(self.archive, "<row>{}</row>", cells.concat())?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.archive.write_all(b"</sheetData></worksheet>")?;
        let (formats, styles): (String, String) = (FIRST_FORMAT..)
            .zip(&self.formats)
            .map(|(id, code)| {
                let style = format!(r#"<xf numFmtId="{id}" applyNumberFormat="1"/>"#);
                (format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#), style)
            })
            .unzip();
        let styles = format!(
            r#"<styleSheet xmlns="{SCHEMAS}/spreadsheetml/2006/main"><numFmts>{formats}</numFmts>
            <fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>
            <fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
            <borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>
            <cellXfs><xf numFmtId="0"/>{styles}</cellXfs></styleSheet>"#
        );
        self.begin("xl/styles.xml", &styles)?;
        Ok(self.archive.finish()?)
    }

    fn begin(&mut self, part: &str, content: &str) -> io::Result<()> {
        self.archive.start_file(part, SimpleFileOptions::default())?;
        self.archive.write_all(content.as_bytes())
    }

    fn cell(&mut self, text: &str, origin: Origin) -> String {
        match origin {
            Origin::Plain => format!(r#"<c s="{}"><v>{text}</v></c>"#, self.style_of(text)),
            Origin::Error => format!(r#"<c t="e"><v>{}</v></c>"#, xml::escaped(text)),
            _ => format!(r#"<c t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>"#, xml::escaped(text)),
        }
    }

    /// The one that shows the number's leading and trailing zeros.
    fn style_of(&mut self, number: &str) -> usize {
        if number.contains('E') || number.parse::<f64>().is_ok_and(|value| value.to_string() == number) {
            return 0;
        }
        let code = number.trim_start_matches('-').replace(|c: char| c.is_ascii_digit(), "0");
        self.formats.insert_full(code).0 + 1
    }
}

fn relationships(parts: &[(&str, &str)]) -> String {
    let each = parts.iter().map(|(kind, target)| {
        format!(
            r#"<Relationship Id="{kind}" Type="{SCHEMAS}/officeDocument/2006/relationships/{kind}" Target="{target}"/>"#
        )
    });
    format!(
        r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{}</Relationships>"#,
        each.collect::<String>()
    )
}

//! What the first pass learns about a file's layout from its values.

use indexmap::IndexSet;

use super::fault::{Code, FileFault};
use super::layout::{Column, Layout};
use super::spelling::{Evidence, Spelling};

/// Each list has an entry for each record type.
#[derive(Default)]
pub(super) struct Survey {
    pub evidence: Vec<Vec<Evidence>>,
    /// The JSON keys that no column takes.
    pub new_keys: Vec<IndexSet<String>>,
}

impl Layout {
    /// Each column whose spelling the file decides, with what the file says.
    fn open_columns<'a>(&'a self, survey: &'a Survey) -> impl Iterator<Item = (&'a Column, &'a Evidence)> {
        let columns = self.rows.iter().flat_map(|row| &row.columns);
        columns.zip(survey.evidence.iter().flatten()).filter(|(column, _)| column.is_open)
    }

    pub fn is_contradicted(&self, survey: &Survey) -> bool {
        let leaning = |column: &Column, evidence: &Evidence| evidence.leaning(column.field_type.unwrap_or_default());
        self.open_columns(survey).any(|(column, evidence)| column.spelling != *leaning(column, evidence))
    }

    /// Takes on the spellings that the survey speaks for, and says whether any is new.
    pub fn adopt(&mut self, survey: &Survey) -> bool {
        let is_contradicted = self.is_contradicted(survey);
        let columns = self.rows.iter_mut().flat_map(|row| &mut row.columns);
        for (column, evidence) in columns.zip(survey.evidence.iter().flatten()).filter(|(column, _)| column.is_open) {
            column.spelling = evidence.leaning(column.field_type.unwrap_or_default()).clone();
        }
        is_contradicted
    }

    pub fn unsettled(&self, survey: &Survey) -> Option<FileFault> {
        self.open_columns(survey).find_map(|(column, evidence)| {
            let (line, text) = evidence.unsettled()?;
            let field_type = column.field_type?;
            let [one, other] =
                Spelling::rivals(field_type)?.each_ref().map(|rival| rival.read(field_type, text).unwrap_or_default());
            let key = if field_type.is_date() {
                "set the field's `pattern` in a `format`, such as `%d/%m/%Y`"
            } else {
                "set `decimalMark` in a `format` to `.` or `,`"
            };
            let message = format!("`{text}` may be {one} or {other}, and the column does not settle it; {key}");
            Some(column.flaw(Code::AmbiguousSpelling, &message).at(line))
        })
    }
}

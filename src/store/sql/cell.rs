//! Rust values to and from the cells of a row.

use std::sync::Arc;

use crate::clock::Timestamp;
use crate::store::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// A set, for `= ANY(?1)`.
    Integers(&'a [i64]),
    Texts(&'a [&'a str]),
}

pub trait ToCell {
    fn to_cell(&self) -> Cell<'_>;
}

pub trait FromCell: Sized {
    fn from_cell(cell: Cell) -> Option<Self>;
}

/// The parameters of a statement.
macro_rules! args {
    ($($value:expr),* $(,)?) => { &[$($crate::store::sql::ToCell::to_cell(&$value)),*] };
}
pub(crate) use args;

macro_rules! to_cell {
    ($($type:ty: |$value:ident| $cell:expr),* $(,)?) => {$(
        impl ToCell for $type {
            fn to_cell(&self) -> Cell<'_> {
                let $value = self;
                $cell
            }
        }
    )*};
}

to_cell! {
    i64: |number| Cell::Integer(*number),
    u8: |number| Cell::Integer(i64::from(*number)),
    usize: |number| Cell::Integer(i64::try_from(*number).unwrap_or(i64::MAX)),
    bool: |flag| Cell::Integer(i64::from(*flag)),
    Timestamp: |time| Cell::Integer(time.0),
    str: |text| Cell::Text(text),
    String: |text| Cell::Text(text),
    Arc<str>: |text| Cell::Text(text),
    [u8]: |bytes| Cell::Bytes(bytes),
    Vec<u8>: |bytes| Cell::Bytes(bytes),
    [i64]: |set| Cell::Integers(set),
    Vec<i64>: |set| Cell::Integers(set),
    Vec<&str>: |set| Cell::Texts(set),
}

impl<T: ToCell + ?Sized> ToCell for &T {
    fn to_cell(&self) -> Cell<'_> {
        (**self).to_cell()
    }
}

impl<T: ToCell> ToCell for Option<T> {
    fn to_cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Null, T::to_cell)
    }
}

macro_rules! from_cell {
    ($($type:ty: $pattern:pat => $value:expr),* $(,)?) => {$(
        impl FromCell for $type {
            fn from_cell(cell: Cell) -> Option<Self> {
                if let $pattern = cell { Some($value) } else { None }
            }
        }
    )*};
}

from_cell! {
    i64: Cell::Integer(number) => number,
    u8: Cell::Integer(number) => number.try_into().ok()?,
    bool: Cell::Integer(number) => number != 0,
    Timestamp: Cell::Integer(millis) => Timestamp(millis),
    String: Cell::Text(text) => text.to_owned(),
    Arc<str>: Cell::Text(text) => text.into(),
    Vec<u8>: Cell::Bytes(bytes) => bytes.to_owned(),
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Option<Self> {
        if cell == Cell::Null { Some(None) } else { T::from_cell(cell).map(Some) }
    }
}

/// Stores enums by the names that strum's `IntoStaticStr` and `EnumString` give them.
macro_rules! stored_as_text {
    ($($type:ty),*) => {$(
        impl $crate::store::sql::ToCell for $type {
            fn to_cell(&self) -> $crate::store::sql::Cell<'_> {
                $crate::store::sql::Cell::Text(self.into())
            }
        }

        impl $crate::store::sql::FromCell for $type {
            fn from_cell(cell: $crate::store::sql::Cell) -> Option<Self> {
                if let $crate::store::sql::Cell::Text(name) = cell { name.parse().ok() } else { None }
            }
        }
    )*};
}
pub(crate) use stored_as_text;

/// Reads types from columns that hold their JSON.
macro_rules! stored_as_json {
    ($($type:ty),*) => {$(
        impl $crate::store::sql::FromCell for $type {
            fn from_cell(cell: $crate::store::sql::Cell) -> Option<Self> {
                if let $crate::store::sql::Cell::Text(json) = cell { serde_json::from_str(json).ok() } else { None }
            }
        }
    )*};
}
pub(crate) use stored_as_json;

stored_as_json!(serde_json::Value, serde_json::Map<String, serde_json::Value>, Vec<String>);

/// A row of a result, read from left to right.
pub struct Row<'a> {
    cell_at: &'a dyn Fn(usize) -> Result<Cell<'a>>,
    position: usize,
}

impl<'a> Row<'a> {
    pub(super) fn new(cell_at: &'a dyn Fn(usize) -> Result<Cell<'a>>) -> Self {
        Self { cell_at, position: 0 }
    }

    pub fn cell(&mut self) -> Result<Cell<'a>> {
        self.position += 1;
        (self.cell_at)(self.position - 1)
    }

    pub fn take<T: FromCell>(&mut self) -> Result<T> {
        T::from_cell(self.cell()?).ok_or_else(|| {
            Error::Broken(format!("column {} does not hold a {}", self.position, std::any::type_name::<T>()))
        })
    }
}

pub trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self>;
}

impl<T: FromCell> FromRow for T {
    fn from_row(row: &mut Row) -> Result<Self> {
        row.take()
    }
}

macro_rules! tuple_from_row {
    ($(($($type:ident),*)),*) => {$(
        impl<$($type: FromRow),*> FromRow for ($($type,)*) {
            fn from_row(row: &mut Row) -> Result<Self> {
                Ok(($($type::from_row(row)?,)*))
            }
        }
    )*};
}

tuple_from_row!((A, B), (A, B, C), (A, B, C, D), (A, B, C, D, E));

/// Declares a struct that is read from a row. `COLUMNS` selects its fields by name, or by the SQL after a `=`.
macro_rules! record {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty $(= $sql:literal)?,)*
        }
    ) => {
        $(#[$meta])*
        $visibility struct $name {
            $($(#[$field_meta])* $field_visibility $field: $type,)*
        }

        impl $name {
            pub(in $crate::store) const COLUMNS: &str =
                concat!($(", ", $($sql, " AS ",)? '"', stringify!($field), '"'),*).split_at(2).1;
        }

        impl $crate::store::sql::FromRow for $name {
            fn from_row(row: &mut $crate::store::sql::Row) -> $crate::store::Result<Self> {
                Ok(Self { $($field: row.take()?,)* })
            }
        }
    };
}
pub(crate) use record;

/// One column of a bulk insert. Most hold the same cell in every row, which is then sent once or, if null, not at all.
pub struct Column<'a> {
    pub(super) name: &'a str,
    cells: Vec<Cell<'a>>,
}

impl<'a> Column<'a> {
    pub fn same(name: &'a str, value: &'a (impl ToCell + ?Sized)) -> Self {
        Self { name, cells: vec![value.to_cell()] }
    }

    pub fn each<T>(name: &'a str, rows: &'a [T], cell_of: impl Fn(&'a T) -> Cell<'a>) -> Self {
        let first = rows.first().map_or(Cell::Null, &cell_of);
        let varies = rows.iter().any(|row| cell_of(row) != first);
        Self { name, cells: if varies { rows.iter().map(cell_of).collect() } else { vec![first] } }
    }

    pub(super) fn varies(&self) -> bool {
        self.cells.len() > 1
    }

    /// The first number, if each row has the one after its predecessor's.
    pub(super) fn counts_from(&self) -> Option<i64> {
        let first = i64::from_cell(self.cells[0]).filter(|_| self.varies())?;
        self.cells.iter().zip(first..).all(|(cell, number)| *cell == Cell::Integer(number)).then_some(first)
    }

    pub(super) fn is_null(&self) -> bool {
        self.cells == [Cell::Null]
    }

    pub(super) fn cell(&self, row: usize) -> Cell<'a> {
        self.cells[if self.varies() { row } else { 0 }]
    }
}

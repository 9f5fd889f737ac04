//! Kinds of argument that several commands take.

use serde_json::{Map, Value};

use super::Misuse;
use crate::manifest::{ItemState, time_from};

/// `KEY=VALUE`
#[derive(Clone)]
pub struct Pair(pub String, pub String);

impl std::str::FromStr for Pair {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write it as KEY=VALUE")?;
        Ok(Self(key.to_owned(), value.to_owned()))
    }
}

/// Every value is text, for a pool's schema to type.
pub fn values(pairs: &[Pair]) -> anyhow::Result<Map<String, Value>> {
    let mut values = Map::new();
    for Pair(key, value) in pairs {
        if values.insert(key.clone(), value.as_str().into()).is_some() {
            return Err(Misuse(format!("`{key}` is given twice")).into());
        }
    }
    Ok(values)
}

pub fn item_state(text: &str) -> Result<ItemState, String> {
    serde_json::from_value(text.into()).map_err(|_| format!("use {}", crate::manifest::listed(ItemState::ALL, "or")))
}

/// Stays text, since what it means depends on the store's clock and zone.
pub fn time(text: &str) -> Result<String, String> {
    time_from(text, 0, &jiff::tz::TimeZone::UTC).map(|_| text.to_owned())
}

pub fn priority() -> impl clap::builder::TypedValueParser<Value = u8> {
    clap::value_parser!(u8).range(0..=10)
}

/// Reads one of the words of an enum, in any letter case.
pub fn one_of<T: strum::VariantArray + std::fmt::Display + std::str::FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("use {}", crate::manifest::listed(T::VARIANTS, "or")))
}

//! Where each page is.

use std::fmt::Display;

use super::form::Fields;
use crate::workflow::NodeKind;

/// A name as one step of a path.
fn step(name: &str) -> String {
    url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20")
}

pub fn pool(name: &str) -> String {
    format!("/datapools/{}", step(name))
}

/// A pool's items, narrowed by one filter.
pub fn pool_items(name: &str, filter: &str, value: impl Display) -> String {
    Fields::default().with(filter, value).on(&pool(name))
}

pub fn automation(name: &str) -> String {
    format!("/automations/{}", step(name))
}

pub fn parser(name: &str) -> String {
    format!("/parsers/{}", step(name))
}

pub fn datasource(name: &str) -> String {
    format!("/datasources/{}", step(name))
}

pub fn node(kind: NodeKind, name: &str) -> Option<String> {
    match kind {
        NodeKind::Parser => Some(parser(name)),
        NodeKind::Datasource => Some(datasource(name)),
        NodeKind::Datapool => Some(pool(name)),
        NodeKind::Automation => Some(automation(name)),
        NodeKind::Directory => None,
    }
}

/// The page that signs in and then leads to `wanted`.
pub fn sign_in(wanted: &str) -> String {
    if wanted == "/" { "/sign-in".into() } else { Fields::default().with("back", wanted).on("/sign-in") }
}

/// Whether no browser can take `path` for an address on another host.
pub fn is_own(path: &str) -> bool {
    path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}

//! Line drawings on a grid of 16 by 16.

use maud::{Markup, Render, html};

use crate::workflow::NodeKind;

#[derive(Clone, Copy)]
pub struct Icon(pub &'static str);

macro_rules! ringed {
    ($($inside:literal)?) => { Icon(concat!("M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z", $($inside)?)) };
}

pub const WAITING: Icon = ringed!();
pub const WORKING: Icon = ringed!("M6.75 5.75v4.5L10.25 8z");
pub const FINE: Icon = ringed!("M5.25 8.25l1.9 1.9l3.6-4");
pub const FAILED: Icon = ringed!("M6 6l4 4M10 6l-4 4");
pub const LATE: Icon = ringed!("M8 4.75V8l2.25 1.5");
pub const DROPPED: Icon = ringed!("M3.6 12.4l8.8-8.8");
pub const PAUSED: Icon = ringed!("M6.5 6v4M9.5 6v4");
pub const NOTE: Icon = ringed!("M8 7.5V11M8 5v.1");
pub const WARNING: Icon = Icon("M8 2L1.5 13.5h13zM8 6.5v3M8 11.5v.1");
pub const MOON: Icon = Icon("M13.75 9.5A6 6 0 1 1 6.5 2.25a5 5 0 0 0 7.25 7.25z");
pub const PLUS: Icon = Icon("M8 3v10M3 8h10");
pub const UPLOAD: Icon = Icon("M8 10V2.5M5 5.5l3-3l3 3M2.5 10.5v3h11v-3");
pub const DOWNLOAD: Icon = Icon("M8 2.5V10M5 7l3 3l3-3M2.5 10.5v3h11v-3");
pub const CLOSE: Icon = Icon("M4.5 4.5l7 7M11.5 4.5l-7 7");

impl From<NodeKind> for Icon {
    fn from(kind: NodeKind) -> Self {
        Self(match kind {
            NodeKind::Parser => "M3.5 1.75h5.5l3.5 3.5v9h-9zM9 1.75v3.5h3.5M6 8.5h4M6 11h4",
            NodeKind::Datasource => "M1.75 2.75h12.5v10.5H1.75zM4.5 6l2 2l-2 2M8.5 10.25h3",
            NodeKind::Datapool => "M8 2l6 3l-6 3l-6-3zM2 8l6 3l6-3M2 11l6 3l6-3",
            NodeKind::Automation => "M9 1.5L3 9h4.5L7 14.5L13 7H8.5z",
            NodeKind::Directory => "M1.75 3h4.5l1.5 2h6.5v8H1.75z",
        })
    }
}

impl Render for Icon {
    fn render(&self) -> Markup {
        html! { svg.icon viewBox="0 0 16 16" aria-hidden="true" { path d=(self.0) {} } }
    }
}

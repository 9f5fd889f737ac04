//! What surrounds every page: the document, the navigation and the heading.

use axum::http::StatusCode;
use maud::{DOCTYPE, Markup, Render, html};

use super::text::prose;
use super::visit::Visit;
use super::widgets::callout;
use super::{assets, icons};
use crate::http::Problem;

/// A part of the console: its name and its path.
pub type Section = (&'static str, &'static str);

pub const OVERVIEW: Section = ("Overview", "/");
pub const POOLS: Section = ("Datapools", "/datapools");
pub const SOURCES: Section = ("Sources", "/sources");
pub const LOADS: Section = ("Loads", "/loads");
pub const AUTOMATIONS: Section = ("Automations", "/automations");
pub const TASKS: Section = ("Tasks", "/tasks");
pub const RUNNERS: Section = ("Runners", "/runners");

#[derive(Default)]
pub struct Page {
    pub section: Section,
    /// The pages between the section's and this one: their names and paths.
    pub trail: Vec<(String, String)>,
    pub title: String,
    /// Stands beside the title.
    pub badge: Markup,
    pub summary: Option<String>,
    pub actions: Markup,
    pub body: Markup,
    /// It is not updated in place.
    pub is_still: bool,
    /// Why the form that it shows again was refused.
    pub refusal: Option<Problem>,
}

impl Page {
    pub fn new(section: Section, title: impl Into<String>, body: Markup) -> Self {
        Self { section, title: title.into(), body, ..Self::default() }
    }

    /// A page that is one form.
    pub fn form(section: Section, title: impl Into<String>, body: Markup, refusal: Option<Problem>) -> Self {
        Self { is_still: true, refusal, ..Self::new(section, title, body) }
    }

    pub fn under(mut self, name: impl Into<String>, path: String) -> Self {
        self.trail.push((name.into(), path));
        self
    }

    pub fn render(self, visit: &Visit, notice: Option<&str>) -> (StatusCode, Markup) {
        let (section, home) = self.section;
        let body = html! {
            (navigation(visit, self.section, !self.is_still))
            @if let Some(notice) = notice { div.notice role="status" { (callout("done", prose(notice))) } }
            main #main tabindex="-1" data-live[!self.is_still] {
                @if visit.uri.path() != home && !section.is_empty() {
                    nav.trail aria-label="Breadcrumb" {
                        a href=(home) { (section) }
                        @for (name, path) in &self.trail { a href=(path) { (name) } }
                    }
                }
                header.heading {
                    div.grow {
                        div.title { h1 { (self.title) } (self.badge) }
                        @if let Some(summary) = &self.summary { p.quiet { (summary) } }
                    }
                    div.tools { (self.actions) }
                }
                @if let Some(refusal) = &self.refusal { (alert(&refusal.message)) }
                (self.body)
            }
        };
        let status = self.refusal.and_then(|refusal| StatusCode::from_u16(refusal.status).ok());
        (status.unwrap_or(StatusCode::OK), document(&self.title, body))
    }
}

pub fn alert(message: &str) -> Markup {
    html! { div.refusal role="alert" { (callout("error", prose(message))) } }
}

fn document(title: &str, body: impl Render) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · nightdesk" }
                link rel="icon" href=(assets::path("icon.svg"));
                link rel="stylesheet" href=(assets::path("console.css"));
                script type="module" src=(assets::path("console.js")) {}
            }
            body { (body) }
        }
    }
}

fn navigation(visit: &Visit, current: Section, is_live: bool) -> Markup {
    html! {
        a.skip href="#main" { "Skip to content" }
        header.bar { div {
            a.brand href="/" { (icons::MOON) "nightdesk" }
            nav aria-label="Main" {
                @for section @ (name, path) in [OVERVIEW, POOLS, SOURCES, LOADS, AUTOMATIONS, TASKS, RUNNERS] {
                    a href=(path) aria-current=[(section == current).then_some("page")] { (name) }
                }
            }
            div.account {
                @if is_live { button #live type="button" hidden title="Pause or resume the updates of this page" { "Live" } }
                span.who { (visit.actor.name) " " span.role { (visit.actor.role) } }
                form method="post" action="/sign-out" { (visit.proof_field()) button { "Sign out" } }
            }
        } }
    }
}

/// A page for someone who is not signed in.
pub fn doorstep(title: &str, body: impl Render) -> Markup {
    let body = html! { main.doorstep {
        p.brand { (icons::MOON) "nightdesk" }
        div.card.padded { h1 { (title) } (body) }
    } };
    document(title, body)
}

pub fn refusal(status: StatusCode, message: &str, visit: Option<&Visit>) -> Markup {
    let title = match status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => "Not allowed",
        _ if status.is_server_error() => "Something went wrong",
        _ => "That did not work",
    };
    let body = html! { (alert(message)) p { a href="/" { "Go to the overview" } } };
    match visit {
        Some(visit) => Page::form(Section::default(), title, body, None).render(visit, None).1,
        None => doorstep(title, body),
    }
}

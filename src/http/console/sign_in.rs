//! Signing in and out.
//!
//! Opening a one-time link only shows a button. So a mail scanner or a chat's preview neither uses it up nor gets a session.

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::cookies::{Cookies, SESSION};
use super::form::{Fields, Form};
use super::layout::{alert, doorstep};
use crate::http::{App, Body, Result};
use crate::store::SESSION_LIFE;

const STALE_LINK: &str = "this link was used already, or has expired; `nightdesk console` prints a new one";

fn token_page(back: &str, refusal: Option<&str>) -> Response {
    let form = html! {
        @if let Some(refusal) = refusal { (alert(refusal)) }
        form.stack method="post" action="/sign-in" {
            input type="hidden" name="back" value=(back);
            label.field {
                span.name { "Token" }
                input type="password" name="token" required autofocus autocomplete="current-password";
            }
            button.button.primary { "Sign in" }
        }
        p.quiet {
            "No token? Run " code { "nightdesk console" } " beside the runner for a one-time link, or ask an operator for one from "
            code { "nightdesk tokens create" } "."
        }
    };
    (if refusal.is_some() { StatusCode::FORBIDDEN } else { StatusCode::OK }, doorstep("Sign in", form)).into_response()
}

fn link_page(link: &str, name: &str) -> Markup {
    let form = html! {
        p.quiet { "This link signs you in as " strong { (name) } ", an operator. It works once." }
        form.stack method="post" action="/sign-in" {
            input type="hidden" name="link" value=(link);
            button.button.primary autofocus { "Open the console" }
        }
    };
    doorstep("Sign in", form)
}

pub async fn show(State(app): State<App>, RawQuery(query): RawQuery) -> Result<Response> {
    let query = Fields::parse(query.unwrap_or_default().as_bytes());
    let Some(link) = query.get("link").map(str::to_owned) else { return Ok(token_page(query.back(), None)) };
    let page = app.read(move |db| Ok(db.link(&link)?.map(|actor| link_page(&link, &actor.name)))).await?;
    Ok(page.map_or_else(|| token_page("/", Some(STALE_LINK)), IntoResponse::into_response))
}

pub async fn enter(State(app): State<App>, cookies: Cookies, Body(body): Body) -> Result<Response> {
    let form = Fields::parse(&body);
    let is_link = form.get("link").is_some();
    let secret = form.get("link").or(form.get("token")).unwrap_or_default().trim().to_owned();
    let earlier = cookies.get(SESSION).unwrap_or_default();
    let session = app.store.write(move |tx| {
        let session = if is_link { tx.sign_in_with_link(&secret)? } else { tx.sign_in_with_token(&secret)? };
        session.map(|session| tx.sign_out(&earlier).map(|()| session)).transpose()
    });
    Ok(match session.await? {
        Some(session) => (cookies.set(SESSION, &session, SESSION_LIFE), Redirect::to(form.back())).into_response(),
        None if is_link => token_page("/", Some(STALE_LINK)),
        None => token_page(form.back(), Some("this token is unknown, or was revoked")),
    })
}

pub async fn leave(Form(visit, _): Form) -> Result<Response> {
    let session = visit.cookies.get(SESSION).unwrap_or_default();
    visit.app.store.write(move |tx| tx.sign_out(&session)).await?;
    Ok((visit.cookies.clear(SESSION), Redirect::to("/sign-in")).into_response())
}

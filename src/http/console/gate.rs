//! What every request to the console passes: its origin, its session and its role are checked, and its answer gets the
//! headers that keep a browser strict. A refusal leaves here as a page.

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::cookies::{Cookies, SESSION};
use super::visit::Visit;
use super::{layout, paths};
use crate::http::{App, Problem, Result};
use crate::store::Role;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

/// Whether the browser says that another origin made this request. Another port of the same host is one.
fn is_foreign(headers: &HeaderMap) -> bool {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").is_none_or(|(_, host)| Some(host) != text("host")),
        (None, None) => false,
    }
}

/// For every route, signed in or not.
pub async fn shield(request: Request, next: Next) -> Response {
    let response = if request.method() == Method::POST && is_foreign(request.headers()) {
        Problem::new(StatusCode::FORBIDDEN, "the form came from another site, so nothing was changed").into_response()
    } else {
        next.run(request).await
    };
    harden(as_page(response, None).await)
}

/// Answers a request that no route takes. A browser that asks for a page gets one.
pub fn refuse_stray(headers: &HeaderMap, status: StatusCode, to_a_program: &str) -> Response {
    if !headers.get(header::ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/html")) {
        return Problem::new(status, to_a_program).into_response();
    }
    harden((status, layout::refusal(status, "there is no such page", None)).into_response())
}

fn harden(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(POLICY));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}

/// Lets in only a session with at least `role`, and gives the handler its [`Visit`].
pub async fn admit(State((app, role)): State<(App, Role)>, mut request: Request, next: Next) -> Result<Response> {
    let cookies = Cookies::of(&request);
    let session = cookies.get(SESSION).unwrap_or_default();
    let Some(visit) = Visit::begin(app, session, cookies, request.uri().clone()).await? else {
        let wanted = request.uri().path_and_query().filter(|_| request.method() == Method::GET);
        return Ok(Redirect::to(&paths::sign_in(wanted.map_or("/", |path| path.as_str()))).into_response());
    };
    let response = if visit.may(role) {
        request.extensions_mut().insert(visit.clone());
        next.run(request).await
    } else {
        let message = format!("`{}` has the role {}, and this needs {role}", visit.actor.name, visit.actor.role);
        Problem::new(StatusCode::FORBIDDEN, message).into_response()
    };
    Ok(as_page(response, Some(&visit)).await)
}

async fn as_page(response: Response, visit: Option<&Visit>) -> Response {
    let status = response.status();
    if status.is_success() || response.headers().get(header::CONTENT_TYPE).is_none_or(|kind| kind != "application/json")
    {
        return response;
    }
    let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    let message = serde_json::from_slice::<Problem>(&body).map(|problem| problem.message).unwrap_or_default();
    (status, layout::refusal(status, &message, visit)).into_response()
}

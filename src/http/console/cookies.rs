//! The console's two cookies. No script can read them, and no other site's form can send them.

use axum::extract::{FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{Extensions, HeaderMap, HeaderName, header};
use url::form_urlencoded;

use crate::clock::Millis;
use crate::http::Transport;

pub const SESSION: &str = "nightdesk-session";
/// What a form did, for the page that it leads to.
pub const NOTICE: &str = "nightdesk-notice";

pub struct Cookies {
    sent: Vec<(String, String)>,
    is_secure: bool,
    /// The request is the script's, for an update in place.
    pub is_refresh: bool,
}

impl Cookies {
    pub fn of(request: &Request) -> Self {
        Self::read(request.headers(), request.extensions())
    }

    fn read(headers: &HeaderMap, extensions: &Extensions) -> Self {
        let lines = headers.get_all(header::COOKIE).into_iter();
        let pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        Self {
            sent: pairs.filter_map(|pair| form_urlencoded::parse(pair.trim_ascii()).into_owned().next()).collect(),
            is_secure: extensions.get() == Some(&Transport::Encrypted),
            is_refresh: headers.contains_key("nightdesk-refresh"),
        }
    }

    /// Under TLS, a prefix makes browsers refuse a cookie of that name from any other host.
    fn full_name(&self, name: &str) -> String {
        format!("{}{name}", if self.is_secure { "__Host-" } else { "" })
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let name = self.full_name(name);
        self.sent.iter().find(|(sent, _)| *sent == name).map(|(_, value)| value.clone())
    }

    /// `Lax` rather than `Strict`, so that a link in a mail or a chat finds its reader signed in.
    pub fn set(&self, name: &str, value: &str, life: Millis) -> [(HeaderName, String); 1] {
        let pair = form_urlencoded::Serializer::new(String::new()).append_pair(&self.full_name(name), value).finish();
        let secure = if self.is_secure { "; Secure" } else { "" };
        [(header::SET_COOKIE, format!("{pair}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", life / 1000))]
    }

    pub fn clear(&self, name: &str) -> [(HeaderName, String); 1] {
        self.set(name, "", 0)
    }
}

impl<S: Sync> FromRequestParts<S> for Cookies {
    type Rejection = std::convert::Infallible;

    fn from_request_parts(parts: &mut Parts, _: &S) -> impl Future<Output = Result<Self, Self::Rejection>> {
        std::future::ready(Ok(Self::read(&parts.headers, &parts.extensions)))
    }
}

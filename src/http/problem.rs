//! The one shape of every refusal.

use std::fmt::Display;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{load, store};

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Why a request was refused.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// The HTTP status.
    pub status: u16,
    /// The status as a word, such as NOT_FOUND.
    pub code: String,
    /// What is wrong, and what to do.
    pub message: String,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        let code = status.canonical_reason().unwrap_or_default().to_uppercase().replace(' ', "_");
        Self { status: status.as_u16(), code, message: message.to_string() }
    }

    /// The request is wrong in itself.
    pub fn invalid(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// The fault is the server's, so its operator hears of it too.
    pub fn internal(message: impl Display) -> Self {
        tracing::error!("a request failed: {message}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        let status = match error {
            store::Error::NotFound(_) => StatusCode::NOT_FOUND,
            store::Error::Invalid(_) => StatusCode::BAD_REQUEST,
            store::Error::Conflict(_) => StatusCode::CONFLICT,
            store::Error::Expired(_) => StatusCode::UNAUTHORIZED,
            store::Error::Forbidden(_) => StatusCode::FORBIDDEN,
            store::Error::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            store::Error::InDoubt(_) | store::Error::Broken(_) => return Self::internal(error),
        };
        Self::new(status, error)
    }
}

impl From<load::Error> for Problem {
    fn from(error: load::Error) -> Self {
        match error {
            load::Error::Store(error) => error.into(),
            load::Error::Disk(_) => Self::new(StatusCode::CONFLICT, error),
            load::Error::Stopped => Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
        }
    }
}

/// A client that has hung up is no fault of the server's.
impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        if error.kind() == std::io::ErrorKind::BrokenPipe { Self::invalid(error) } else { Self::internal(error) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, HeaderValue::from_static("1"))]),
            _ => None,
        };
        (status, advice, axum::Json(self)).into_response()
    }
}

//! Why a store operation did not happen. Each message is written for the user who asked.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    NotFound(String),
    /// The request is wrong in itself.
    #[error("{0}")]
    Invalid(String),
    /// The request does not fit the present state of things.
    #[error("{0}")]
    Conflict(String),
    /// Whoever asked may not do this.
    #[error("{0}")]
    Forbidden(String),
    /// The token, task or runner that asked has ended.
    #[error("{0}")]
    Expired(String),
    /// The database is full, locked or out of reach. The same request may work later.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// The answer to a commit was lost, so the same request could do its work twice.
    #[error("the change may have been made, so look before you repeat it; the store was lost while it committed: {0}")]
    InDoubt(String),
    #[error("the store failed: {0}")]
    Broken(String),
}

impl From<crate::route::Misfit> for Error {
    fn from(misfit: crate::route::Misfit) -> Self {
        Self::Invalid(misfit.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Broken(format!("stored JSON cannot be read: {error}"))
    }
}

impl Error {
    /// Whether the fault lies with the store, rather than with the request.
    pub fn is_the_stores(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::InDoubt(_) | Self::Broken(_))
    }
}

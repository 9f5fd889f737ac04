//! The cryptography behind every TLS connection.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is far quicker to build than the alternative")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

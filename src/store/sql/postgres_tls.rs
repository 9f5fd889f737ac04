//! Connects to PostgreSQL, with `sslmode`, `sslrootcert`, their variables and `PGPASSWORD` as `psql` has them.

use std::sync::Arc;
use std::time::Duration;

use postgres::config::SslMode;
use postgres::{Client, Config};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme, WantsVerifier};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use crate::store::{Error, Result};
use crate::tls::provider;

const NETWORK_TIMEOUT: Duration = Duration::from_secs(5);

pub fn connect(url: &Url) -> Result<Client> {
    let setting = |name: &str| {
        let given = url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
        given.or_else(|| std::env::var(format!("PG{}", name.to_uppercase())).ok().filter(|value| !value.is_empty()))
    };
    let roots = setting("sslrootcert");
    let (mode, verifies) = match setting("sslmode").as_deref() {
        Some("disable") => (SslMode::Disable, false),
        // A check that the server could avoid by offering no TLS would be none.
        None | Some("prefer" | "allow") if roots.is_some() => (SslMode::Require, true),
        None | Some("prefer" | "allow") => (SslMode::Prefer, false),
        Some("require") => (SslMode::Require, false),
        Some("verify-ca" | "verify-full") => (SslMode::Require, true),
        Some(other) => {
            return Err(Error::Invalid(format!(
                "unknown sslmode `{other}`; use disable, prefer, require or verify-full"
            )));
        }
    };
    let tls = match roots {
        Some(file) if file != "system" => trusting(&file)?,
        None if !verifies => encrypting_only()?,
        _ => {
            MakeRustlsConnect::with_native_certs()
                .map_err(|_| Error::Invalid("this system has no root certificates; set `sslrootcert`".into()))?
                .0
        }
    };
    Ok(config(url)?.ssl_mode(mode).connect(tls)?)
}

fn config(url: &Url) -> Result<Config> {
    // The client refuses the two settings that are read above.
    let is_ours = |pair: &&str| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert=");
    let others = url.query().unwrap_or_default().split('&').filter(|pair| !is_ours(pair)).collect::<Vec<_>>().join("&");
    let mut url = url.clone();
    url.set_query(Some(others.as_str()).filter(|others| !others.is_empty()));
    let mut config: Config = url.as_str().parse()?;
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(NETWORK_TIMEOUT);
    }
    config.application_name("nightdesk").keepalives_idle(NETWORK_TIMEOUT).tcp_user_timeout(2 * NETWORK_TIMEOUT);
    Ok(config)
}

fn trusting(file: &str) -> Result<MakeRustlsConnect> {
    let unreadable = |error| Error::Invalid(format!("cannot read sslrootcert `{file}`: {error}"));
    let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.map_err(unreadable)?);
    Ok(MakeRustlsConnect::new(client()?.with_root_certificates(roots).with_no_client_auth()))
}

fn encrypting_only() -> Result<MakeRustlsConnect> {
    let verifier = Arc::new(AnyCertificate(provider().signature_verification_algorithms));
    Ok(MakeRustlsConnect::new(client()?.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth()))
}

fn client() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    let versions = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    versions.map_err(|error| Error::Broken(error.to_string()))
}

/// `prefer` and `require` ask for encryption, and for no proof of who the server is.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

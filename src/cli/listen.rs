//! Where and how `run` serves HTTP. Tokens never cross a network in the clear unless a proxy is said to guard them.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::http::{Endpoint, Limits, Transport};
use crate::manifest::Span;

const DEFAULT_PORT: u16 = 7420;

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
pub struct Listen {
    /// The address of the API and the console [default: 127.0.0.1:7420, or a free port with --once]
    #[arg(long = "listen", value_name = "ADDR")]
    address: Option<String>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Allow plain HTTP beyond loopback, because a proxy in front does the TLS
    #[arg(long, conflicts_with = "tls_cert")]
    behind_tls_proxy: bool,
    /// The most connections served at once. Further ones wait
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = clap::value_parser!(u16).range(1..))]
    max_connections: u16,
    /// How long a client may stay idle, or keep a request or an answer waiting
    #[arg(long, value_name = "DURATION", default_value = "60s")]
    client_timeout: Span,
}

pub struct Bound {
    pub endpoints: Vec<Endpoint>,
    pub limits: Limits,
    /// Where others reach this runner.
    pub url: String,
    /// Where its own bots do: always plain HTTP on loopback.
    pub own_url: String,
}

impl Listen {
    pub fn bind(&self, once: bool) -> Result<Bound> {
        ensure!(self.client_timeout.millis() > 0, "`--client-timeout` must be more than 0s");
        let tls =
            self.tls_cert.as_deref().zip(self.tls_key.as_deref()).map(|(cert, key)| tls(cert, key)).transpose()?;
        let default = format!("{}:{}", Ipv4Addr::LOCALHOST, if once { 0 } else { DEFAULT_PORT });
        let address = self.address.as_ref().unwrap_or(&default);
        let cannot = || format!("cannot listen on `{address}` (choose another with `--listen`)");
        let addresses: Vec<SocketAddr> = address.to_socket_addrs().with_context(cannot)?.collect();
        let is_loopback = addresses.iter().all(|address| address.ip().is_loopback());
        ensure!(
            is_loopback || tls.is_some() || self.behind_tls_proxy,
            "`{address}` is not a loopback address, so tokens and items would travel unencrypted; \
             add `--tls-cert` and `--tls-key`, or `--behind-tls-proxy` if a proxy in front does the TLS"
        );
        let listener = TcpListener::bind(&addresses[..]).with_context(cannot)?;
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
        let (mut own_url, suits_bots) = (url.clone(), is_loopback && tls.is_none());
        let transport = if tls.is_some() || self.behind_tls_proxy { Transport::Encrypted } else { Transport::Plain };
        let mut endpoints = vec![Endpoint { listener, tls, transport }];
        if !suits_bots {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot listen on loopback")?;
            own_url = format!("http://{}", listener.local_addr()?);
            endpoints.push(Endpoint { listener, tls: None, transport: Transport::Plain });
        }
        let limits = Limits { connections: self.max_connections.into(), patience: self.client_timeout.duration() };
        Ok(Bound { endpoints, limits, url, own_url })
    }
}

fn tls(cert: &Path, key: &Path) -> Result<Arc<rustls::ServerConfig>> {
    let chain = CertificateDer::pem_file_iter(cert).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.with_context(|| format!("cannot read the certificate `{}`", cert.display()))?;
    ensure!(!chain.is_empty(), "`{}` holds no PEM certificate", cert.display());
    let secret = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("cannot read an unencrypted PEM private key from `{}`", key.display()))?;
    let config = rustls::ServerConfig::builder_with_provider(crate::tls::provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, secret)
        .with_context(|| format!("`{}` is not the key of `{}`", key.display(), cert.display()))?;
    Ok(Arc::new(config))
}

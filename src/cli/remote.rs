//! Reaches a runner over HTTP, for the commands that a bot uses.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::tls::{RootCerts, TlsConfig};
use url::{Host, Url};

use crate::http::Problem;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_mins(5);

pub struct Remote {
    url: Url,
    token: String,
    agent: ureq::Agent,
}

impl Remote {
    /// The runner that `NIGHTDESK_URL` and `NIGHTDESK_TOKEN` name, if both are set.
    pub fn from_env() -> Result<Option<Self>> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let Some((url, token)) = variable("NIGHTDESK_URL").zip(variable("NIGHTDESK_TOKEN")) else { return Ok(None) };
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("`NIGHTDESK_URL` is not a URL; write one like `https://desk.example:7420`")?;
        let token = token.trim().to_owned();
        ensure!(token.bytes().all(|byte| byte.is_ascii_graphic()), "`NIGHTDESK_TOKEN` is not a token");
        let is_loopback = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(crate::tls::provider())
            .root_certs(RootCerts::PlatformVerifier);
        let config = ureq::Agent::config_builder()
            .proxy(if is_loopback { None } else { ureq::Proxy::try_from_env() })
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(TIMEOUT));
        Ok(Some(Self { url, token, agent: config.build().into() }))
    }

    /// Posts to the route under `/api/v1` that has these steps.
    pub fn post<T: DeserializeOwned>(&self, steps: &[&str], query: Option<&str>, body: &impl Serialize) -> Result<T> {
        let (mut url, runner) = (self.url.clone(), self.url.origin().ascii_serialization());
        url.set_query(query);
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["api", "v1"]).extend(steps);
        }
        let request = self.agent.post(url.as_str()).header("Authorization", format!("Bearer {}", self.token));
        let unanswered = |error| {
            let doubt = if was_never_sent(&error) {
                ""
            } else {
                "; the change may have been made, so look before you repeat it"
            };
            anyhow!("no answer from the runner at `{runner}`: {error}{doubt}")
        };
        let mut response = request.send_json(body).map_err(unanswered)?;
        let answer = response.body_mut().with_config().read_to_vec().map_err(unanswered)?;
        let strange = || format!("`{runner}` answered {}, and not as nightdesk does", response.status());
        if !response.status().is_success() {
            bail!(serde_json::from_slice::<Problem>(&answer).map_or_else(|_| strange(), |problem| problem.message));
        }
        serde_json::from_slice(&answer).with_context(strange)
    }
}

fn was_never_sent(error: &ureq::Error) -> bool {
    use ureq::{Error, Timeout};
    match error {
        Error::Io(error) => error.kind() == std::io::ErrorKind::ConnectionRefused,
        Error::HostNotFound | Error::ConnectionFailed | Error::Timeout(Timeout::Resolve | Timeout::Connect) => true,
        _ => false,
    }
}

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use super::{Desk, Runner};

/// Calls a runner over HTTP, with one token.
#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: String,
    agent: ureq::Agent,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Desk {
    /// A client with a new token, which is named after its role in lower case.
    pub fn client(&self, runner: &Runner, role: &str) -> Client {
        let token = self.run(&format!("tokens create {} --role {role}", role.to_lowercase())).ok().stdout;
        Client::new(&runner.url, token.trim())
    }
}

impl Client {
    /// An empty token is not sent.
    pub fn new(url: &str, token: &str) -> Self {
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        Self { url: url.into(), token: token.into(), agent }
    }

    /// A path with no leading slash is under `/api/v1/`.
    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Answer {
        let prefix = if path.starts_with('/') { "" } else { "/api/v1/" };
        let mut request = Request::builder().method(method).uri(format!("{}{prefix}{path}", self.url));
        if !self.token.is_empty() {
            request = request.header("Authorization", format!("Bearer {}", self.token));
        }
        let response = match method {
            "GET" | "DELETE" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body.as_ref()).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            text: body.with_config().read_to_string().unwrap(),
        }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, "").ok()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Value {
        self.send("POST", path, body.to_string()).ok()
    }
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    /// Checks the status, the shape of the refusal and a part of its message.
    #[track_caller]
    pub fn refused(self, status: u16, part: &str) {
        assert_eq!(self.status, status, "{}", self.text);
        let problem: Value = serde_json::from_str(&self.text).unwrap();
        assert!(problem["status"] == status && problem["code"].is_string(), "{problem}");
        assert!(problem["message"].as_str().unwrap().contains(part), "expected {part:?} in {problem}");
    }
}

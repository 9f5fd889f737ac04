//! The protocol of BotCity's SDKs, against a running binary.

mod access;
mod credentials;
mod entries;
mod files;
mod posts;
mod sdk;
mod tasks;

use serde_json::{Value, json};

use crate::support::{Desk, Runner, wait_until};

const PASSWORD: &str = "pässword-of-the-erp";

const MANIFEST: &str = "
kind: Settings
timeZone: Asia/Tokyo
events: {datapool: events}
---
kind: Datapool
name: events
---
kind: Datapool
name: work
defaultAutomation: bot
autoRetry: {maxAttempts: 3, backoff: 1h}
retention: 30d
schema:
  - {name: invoice, unique: true, display: true}
  - {name: amount, type: DOUBLE}
---
kind: Automation
name: bot
mode: MAESTRO
concurrency: 4
command: [sh, hold.sh]
parameters: {region: north, batch: 1}
credentials: [erp, session]
---
kind: Automation
name: elsewhere
command: ['true']
runsOn: [no-such-runner]
---
kind: Credential
name: erp
secrets: {password: {fromEnv: ERP_PASSWORD}, pin: {fromEnv: ERP_PIN}}
---
kind: Credential
name: bank
secrets: {password: {fromEnv: ERP_PASSWORD}}
---
kind: Credential
name: session
unmanaged: true
";

/// Hands its token to the test, and then runs what the test tells it.
const HOLD: &str = r#"
printf %s "$3" > "token.$2.new" && mv "token.$2.new" "token.$2"
until [ -e "go.$2" ]; do sleep 0.02; done
mv "go.$2" "gone.$2" && rm "token.$2" && . "./gone.$2"
"#;

const KEY: &str = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";

struct Service {
    runner: Runner,
    desk: Desk,
    operator: Caller,
}

impl Service {
    fn start() -> Self {
        Self::on(Desk::new().with_env("NIGHTDESK_CREDENTIAL_KEY", KEY))
    }

    fn on(desk: Desk) -> Self {
        let desk = desk.with_env("ERP_PASSWORD", PASSWORD).with_env("ERP_PIN", "4711");
        desk.write("manifests/main.yaml", MANIFEST).write("manifests/hold.sh", HOLD);
        let runner = desk.start("manifests");
        let operator = Caller::named(&desk, &runner, "boss", "OPERATOR");
        Self { runner, desk, operator }
    }

    fn caller(&self, name: &str, role: &str) -> Caller {
        Caller::named(&self.desk, &self.runner, name, role)
    }

    /// A running task of `bot`, and its own token.
    fn task(&self) -> (i64, Caller) {
        let id = self.desk.row("tasks start bot")["id"].as_i64().unwrap();
        (id, self.token_of(id))
    }

    fn token_of(&self, task: i64) -> Caller {
        let file = format!("manifests/token.{task}");
        wait_until("the bot runs", || self.desk.path(&file).exists());
        Caller { url: self.runner.url.clone(), token: self.desk.read(&file) }
    }

    /// Has the task's process run `script` and end.
    fn release(&self, task: i64, script: &str) {
        self.desk.write("manifests/go.new", script);
        std::fs::rename(self.desk.path("manifests/go.new"), self.desk.path(&format!("manifests/go.{task}"))).unwrap();
    }

    fn end(&self, task: i64, script: &str) -> Value {
        self.release(task, script);
        wait_until("the task ends", || !self.show(task)["finishedAt"].is_null());
        self.show(task)
    }

    fn show(&self, task: i64) -> Value {
        self.desk.row(&format!("tasks show {task}"))
    }
}

#[derive(Clone)]
struct Caller {
    url: String,
    token: String,
}

struct Reply {
    status: u16,
    headers: ureq::http::HeaderMap,
    body: Vec<u8>,
}

impl Caller {
    fn named(desk: &Desk, runner: &Runner, name: &str, role: &str) -> Self {
        let token = desk.run(&format!("tokens create {name} --role {role}")).ok().stdout.trim().into();
        Self { url: runner.url.clone(), token }
    }

    /// `line` is a method and a path, which is under `/api/v2` unless it starts with `/api`.
    fn request(&self, line: &str, headers: &[(&str, &str)], body: impl ureq::AsSendBody) -> Reply {
        let (method, path) = line.split_once(' ').unwrap();
        let prefix = if path.starts_with("/api") { "" } else { "/api/v2" };
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{prefix}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let (head, mut body) = agent.run(request.body(body).unwrap()).unwrap().into_parts();
        Reply { status: head.status.as_u16(), headers: head.headers, body: body.with_config().read_to_vec().unwrap() }
    }

    fn send(&self, line: &str, body: impl std::fmt::Display) -> Reply {
        self.request(line, &[("token", &self.token)], body.to_string())
    }

    fn ask(&self, line: &str) -> Reply {
        self.request(line, &[("token", &self.token)], ())
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.ask(&format!("GET {path}")).is(200).json()
    }

    #[track_caller]
    fn post(&self, path: &str, body: impl std::fmt::Display) -> Value {
        self.send(&format!("POST {path}"), body).is(200).json()
    }

    #[track_caller]
    fn push(&self, invoice: &str) -> Value {
        self.post("/datapool/work/push", json!({"priority": 0, "values": {"invoice": invoice, "amount": 2}}))
    }
}

impl Reply {
    #[track_caller]
    fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    #[track_caller]
    fn refuses(self, status: u16, why: &str) {
        let message = self.is(status).json()["message"].clone();
        assert!(message.as_str().unwrap().contains(why), "expected {why:?} in {message}");
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

/// Checks the keys that `expected` has, at any depth. Lists must be equally long.
#[track_caller]
fn assert_holds(actual: &Value, expected: &Value) {
    fn holds(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(all), Value::Object(some)) => {
                some.iter().all(|(key, value)| all.get(key).is_some_and(|found| holds(found, value)))
            }
            (Value::Array(all), Value::Array(some)) => {
                all.len() == some.len() && all.iter().zip(some).all(|(found, value)| holds(found, value))
            }
            _ => actual == expected,
        }
    }
    assert!(holds(actual, expected), "expected {expected:#}\nin {actual:#}");
}

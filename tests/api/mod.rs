//! The native API, through a real runner.

mod access;
mod conformance;
mod connections;
mod operating;
mod working;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Client, Desk, Runner};

const MANIFEST: &str = "
kind: Datapool
name: payments
schema:
  - {name: ref, required: true, unique: true}
  - {name: amount, type: DECIMAL}
  - {name: rate, type: DOUBLE}
---
kind: Automation
name: script
command: [sh, script.sh]
concurrency: 4
env: {PASSWORD: {fromEnv: BANK_PASSWORD}}
";

fn desk() -> Desk {
    Desk::with_manifest(MANIFEST).with_env("BANK_PASSWORD", "hunter2-hunter2")
}

/// A runner, and the client of an OPERATOR.
fn serve(arguments: &str) -> (Desk, Runner, Client) {
    let desk = desk();
    let runner = desk.start(&format!("manifests {arguments}"));
    let client = desk.client(&runner, "OPERATOR");
    (desk, runner, client)
}

/// Adds the items `r1`, `r2` and so on.
fn fill(client: &Client, count: usize) {
    let items: Value = (1..=count).map(|number| json!({"values": {"ref": format!("r{number}")}})).collect();
    assert_eq!(client.post("datapools/payments/items", &items)["added"], count);
}

/// One key of each row of an answer.
fn column(answer: &Value, key: &str) -> Value {
    answer["items"].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

/// A connection on which a test writes the request itself.
fn connect(client: &Client) -> TcpStream {
    let stream = TcpStream::connect(client.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
    stream
}

/// Sends a POST's head, which announces `length` bytes, and then `body`.
fn begin_post(client: &Client, path: &str, length: usize, body: &str) -> TcpStream {
    let (mut stream, token) = (connect(client), &client.token);
    let head = format!("POST /api/v1/{path} HTTP/1.1\r\nHost: desk\r\nConnection: close\r\ntoken: {token}\r\n");
    write!(stream, "{head}Content-Length: {length}\r\n\r\n{body}").unwrap();
    stream
}

/// All that comes until the server closes the connection.
fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

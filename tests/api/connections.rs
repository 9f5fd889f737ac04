use std::io::Write;
use std::process::Command;

use serde_json::json;

use super::{begin_post, connect, desk, rest_of, serve};
use crate::support::{Outcome, wait_until};

#[test]
fn bodies_are_bounded_in_size_and_depth() {
    let (_desk, _runner, client) = serve("");
    let announced = rest_of(begin_post(&client, "reports", 1 << 40, ""));
    assert!(announced.starts_with("HTTP/1.1 413") && announced.contains("16 MiB"), "{announced}");
    let padded = |size: usize| client.send("POST", "reports", format!("[]{}", " ".repeat(size - 2)));
    padded(16 << 20).ok();
    padded((16 << 20) + 1).refused(413, "16 MiB");

    let mut chunked = connect(&client);
    let head = "POST /api/v1/reports HTTP/1.1\r\nHost: desk\r\nConnection: close\r\nTransfer-Encoding: chunked";
    let chunks = format!("100000\r\n{}\r\n", " ".repeat(1 << 20)).repeat(17);
    write!(chunked, "{head}\r\ntoken: {}\r\n\r\n{chunks}0\r\n\r\n", client.token).unwrap();
    assert!(rest_of(chunked).starts_with("HTTP/1.1 413"));

    let nested = |depth: usize| {
        let (open, close) = ("[".repeat(depth - 3), "]".repeat(depth - 3));
        client.send(
            "POST",
            "datapools/payments/items",
            format!(r#"[{{"values": {{"ref": "a", "x": {open}{close}}}}}]"#),
        )
    };
    nested(64).ok();
    nested(65).refused(400, "64 deep");
    nested(1_000_000).refused(400, "64 deep");
    client.send("POST", "reports", b"[\"\xff\"]").refused(400, "utf-8");
}

#[test]
fn slow_clients_are_cut_off_and_others_get_their_turn() {
    let (_desk, _runner, client) = serve("--client-timeout 500ms --max-connections 2");
    let (silent, stuck) = (connect(&client), begin_post(&client, "reports", 100, "["));
    client.get("/healthz");
    // There was room for that request only after one of the two had been cut off.
    let has_ended = |stream: &std::net::TcpStream| {
        stream.set_nonblocking(true).unwrap();
        let ended = stream.peek(&mut [0]).is_ok();
        stream.set_nonblocking(false).unwrap();
        ended
    };
    assert!(has_ended(&silent) || has_ended(&stuck));
    assert_eq!(rest_of(silent), "");
    assert!(rest_of(stuck).starts_with("HTTP/1.1 408"));
    // A long poll is not a slow client.
    let body = r#"{"wait": "1s"}"#;
    assert!(rest_of(begin_post(&client, "datapools/payments/claim", body.len(), body)).starts_with("HTTP/1.1 200"));
}

#[test]
fn plain_http_beyond_loopback_is_refused() {
    desk().run("run manifests --once --listen 0.0.0.0:0").exits(1).says("--tls-cert").says("--behind-tls-proxy");
}

#[test]
#[ignore = "needs openssl; scripts/test runs it"]
fn https_is_served_and_the_runners_own_bots_need_no_certificate() {
    let desk = desk();
    for name in ["desk", "other"] {
        let request = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        );
        Outcome::of(Command::new("openssl").args(request.split_whitespace()).current_dir(desk.path(""))).ok();
    }
    desk.run("run manifests --once --tls-cert desk.pem --tls-key other.key").exits(1).says("is not the key of");
    desk.run("run manifests --once --tls-cert desk.key --tls-key desk.key").exits(1).says("no PEM certificate");

    let runner = desk.start("manifests --tls-cert desk.pem --tls-key desk.key");
    let url = regex::Regex::new(r"https://[\d.:]+").unwrap().find(&runner.log()).unwrap().as_str().to_owned();
    let token = desk.client(&runner, "BOT").token;
    let add = |trusted: &str| {
        let mut command = desk.command(&["items", "add", "payments", "ref=a"]);
        Outcome::of(command.env("NIGHTDESK_URL", &url).env("NIGHTDESK_TOKEN", &token).env("SSL_CERT_FILE", trusted))
    };
    add("other.pem").exits(1).says("certificate");
    add("desk.pem").ok();

    desk.write("manifests/script.sh", "nightdesk items next payments && nightdesk items done 1");
    desk.run("tasks start script").ok();
    wait_until("the bot has reported", || desk.column("items list payments", "/state") == json!(["DONE"]));
}

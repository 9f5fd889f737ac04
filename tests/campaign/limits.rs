//! Each stated limit from just below and just above, with the process's memory and processor time capped.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::json;

use super::{passed, size};
use crate::support::{Client, Desk, Outcome, Runner};

const MIB: usize = 1 << 20;
const POOL: &str = "kind: Datapool\nname: work\n";

/// The kernel refuses it more than `mebibytes` of memory, and ends it after a minute of processor time.
fn capped(desk: &Desk, mebibytes: usize, line: &str) -> Command {
    let caps = format!("ulimit -d {} && ulimit -t 60 && exec \"$0\" \"$@\"", mebibytes << 10);
    desk.command_under(&["sh", "-c", &caps], &line.split(' ').collect::<Vec<_>>())
}

fn run(desk: &Desk, line: &str) -> Outcome {
    Outcome::of(&mut capped(desk, 512, line))
}

fn serve(desk: &Desk, mebibytes: usize) -> (Runner, Client) {
    let runner = Runner::start(desk, &mut capped(desk, mebibytes, "run --listen 127.0.0.1:0"));
    let client = desk.client(&runner, "OPERATOR");
    (runner, client)
}

fn nested(depth: usize) -> String {
    format!("{}{}", "[".repeat(depth), "]".repeat(depth))
}

#[test]
fn a_manifest_file_has_up_to_4_mib() {
    let mut pools = String::new();
    for number in 0..size(100, 60_000) {
        writeln!(pools, "---\n{{kind: Datapool, name: pool-{number}, schema: [{{name: a}}]}}").unwrap();
    }
    let padded = |length: usize| Desk::with_manifest(&format!("{pools}{}", "#".repeat(length - pools.len())));
    run(&padded(4 * MIB), "validate").ok();
    run(&padded(4 * MIB + 1), "validate").exits(1).says("4 MiB");
    passed(2, "sizes of a manifest file");
}

#[test]
fn a_record_has_up_to_16_mib() {
    let positional = "format: {type: POSITIONAL, fields: [{name: a, start: 1, length: 3}]}";
    let desk = Desk::with_manifest(&format!(
        "kind: FileParser\nname: p\ninputDirectory: in\n{positional}\noutputs: [{{directory: out}}]"
    ));
    // The line end counts.
    let files =
        [("a.csv", "a\n", "\"", "\"\n"), ("a.jsonl", "", "{\"a\":\"", "\"}\n"), ("a.txt --parser p", "", "", "\n")];
    for (arguments, header, opening, close) in &files[..size(1, files.len())] {
        let parse = |length: usize| {
            let filling = "x".repeat(length - opening.len() - close.len());
            desk.write(arguments.split(' ').next().unwrap(), format!("{header}{opening}{filling}{close}"));
            run(&desk, &format!("parse {arguments}"))
        };
        assert_eq!(parse(16 * MIB).ok().stdout.lines().count(), 1);
        parse(16 * MIB + 1).exits(1).says("16 MiB");
    }
    passed(2 * files.len(), "sizes of a record");
}

#[test]
fn an_item_has_up_to_16_mib() {
    let desk = Desk::with_bot("trigger: ALWAYS", "mode: ITEM", "wc -c >length");
    // A backslash is one byte in the file, and two in the item.
    let import = |length: usize| {
        desk.write("a.csv", format!("a,b\nx,{}\n", "\\".repeat(length / 2)));
        run(&desk, "items import work a.csv")
    };
    assert!(format!("{:?}", import(16 * MIB + 2).exits(3)).contains("16 MiB"));
    import(16 * MIB - 16).ok();
    run(&desk, "run --once").ok();
    assert!(desk.read("manifests/length").trim().parse::<usize>().unwrap() > 16 * MIB - 16);
    passed(2, "sizes of an item");
}

#[test]
fn a_request_has_up_to_16_mib() {
    // One long text, and then as many small things as fit, which cost far more to hold than to write.
    let bodies = [
        (r#"[{"values":{"a":""#, "x", r#""}}]"#),
        (r#"[{"values":{"a":["#, "0,", "0]}}]"),
        (r#"[{"values":{"a":["#, r#"{"a":0},"#, "0]}}]"),
        ("[", r#"{"values":{"a":0}},"#, r#"{"values":{"a":0}}]"#),
    ];
    for (opening, piece, close) in &bodies[..size(1, bodies.len())] {
        let desk = Desk::with_pool("");
        let (_runner, client) = serve(&desk, if *piece == "x" { 512 } else { 2560 });
        let post = |length: usize| {
            let body = format!("{opening}{}{close}", piece.repeat((16 * MIB - 64) / piece.len()));
            client.send("POST", "datapools/work/items", format!("{body}{}", " ".repeat(length - body.len())))
        };
        post(16 * MIB).ok();
        post(16 * MIB + 1).refused(413, "16 MiB");
    }
    passed(2 * bodies.len(), "sizes of a request");
}

#[test]
fn nesting_goes_up_to_64_deep() {
    let manifest =
        |depth: usize| format!("kind: Automation\nname: bot\ncommand: [sh]\nparameters: {{a: {}}}", nested(depth - 2));
    run(&Desk::with_manifest(&manifest(64)), "validate").ok();
    run(&Desk::with_manifest(&manifest(65)), "validate").exits(1).says("64 levels");

    let expression = |depth: usize| {
        let when = format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
        format!(
            "{POOL}---\n{{kind: FileParser, name: p, inputDirectory: in, outputs: [{{datapool: work, when: '{when}'}}]}}"
        )
    };
    run(&Desk::with_manifest(&expression(64)), "validate").ok();
    run(&Desk::with_manifest(&expression(65)), "validate").exits(1).says("64 deep");

    let desk = Desk::with_pool("");
    let record = |depth: usize| desk.write("a.jsonl", format!("{{\"a\": 1}}\n{{\"a\": {}}}\n", nested(depth - 1)));
    run(record(64), "parse a.jsonl").ok();
    run(record(65), "parse a.jsonl").exits(3).says("64 levels");

    let (_runner, client) = serve(&desk, 512);
    let post = |depth: usize| {
        client.send("POST", "datapools/work/items", format!(r#"[{{"values": {{"a": {}}}}}]"#, nested(depth - 3)))
    };
    post(64).ok();
    post(65).refused(400, "64 deep");
    passed(8, "depths of a manifest, an expression, a record and a request");
}

#[test]
fn an_artifact_has_up_to_256_mib() {
    let desk = Desk::with_pool("");
    let (_runner, client) = serve(&desk, 256);
    let upload = |length: usize| {
        let id = client.post("/api/v2/artifact", &json!({"name": "a", "filename": "a.bin"}))["id"].clone();
        let (opening, close) = ("--cut\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n", "\r\n--cut--\r\n");
        let mut stream = TcpStream::connect(client.url.trim_start_matches("http://")).unwrap();
        let head = format!(
            "POST /api/v2/artifact/log/{id} HTTP/1.1\r\nHost: desk\r\nConnection: close\r\ntoken: {}\r\n\
             Content-Type: multipart/form-data; boundary=cut\r\nContent-Length: {}\r\n\r\n{opening}",
            client.token,
            opening.len() + length + close.len()
        );
        io::copy(&mut head.as_bytes().chain(io::repeat(0).take(length as u64)).chain(close.as_bytes()), &mut stream)
            .unwrap();
        io::read_to_string(stream).unwrap()
    };
    let length = size(MIB, 256 * MIB);
    assert!(upload(length).starts_with("HTTP/1.1 200"));
    Outcome::of(&mut capped(&desk, 256, "tasks download 1")).ok();
    assert_eq!(desk.path("a.bin").metadata().unwrap().len(), length as u64);
    if length == 256 * MIB {
        let refusal = upload(length + 1);
        assert!(refusal.starts_with("HTTP/1.1 413") && refusal.contains("256 MiB"), "{refusal}");
    }
    passed(2, "sizes of an artifact");
}

#[test]
fn an_input_file_may_be_larger_than_memory() {
    let (desk, thousands) = (Desk::with_pool(""), size(2, 1200));
    let (mut file, rows) = (File::create(desk.path("a.csv")).unwrap(), format!("7,{}\n", "x".repeat(497)).repeat(1000));
    file.write_all(b"a,b\n").and_then(|()| (0..thousands).try_for_each(|_| file.write_all(rows.as_bytes()))).unwrap();
    Outcome::of(&mut capped(&desk, 256, "items import work a.csv")).ok();
    assert_eq!(desk.pool("work")["counts"]["PENDING"], thousands * 1000);
    passed(1, "input file of 600 MB, in 256 MiB of memory");
}

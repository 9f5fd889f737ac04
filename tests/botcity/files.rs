use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use super::{Caller, PASSWORD, Reply, Service, assert_holds};
use crate::support::wait_until;

const FORM: &str = "multipart/form-data; boundary=cut-here";
const OPENING: &str = "--cut-here\r\nContent-Disposition: form-data; name=\"file\"; filename=\"../shot.png\"\r\n\r\n";

impl Caller {
    fn announce(&self, file_name: &str) -> serde_json::Value {
        self.post("/artifact", json!({"taskId": null, "name": "Report", "filename": file_name}))
    }

    fn upload(&self, path: &str, content: &[u8]) -> Reply {
        let body = [OPENING.as_bytes(), content, b"\r\n--cut-here--\r\n"].concat();
        self.request(&format!("POST {path}"), &[("token", &self.token), ("Content-Type", FORM)], body)
    }

    /// Begins the upload of artifact 1, and says that it will be `length` bytes.
    fn begin_upload(&self, length: usize) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        let headers = format!("token: {}\r\nContent-Type: {FORM}\r\nContent-Length: {length}", self.token);
        write!(
            stream,
            "POST /api/v2/artifact/log/1 HTTP/1.1\r\nHost: x\r\nConnection: close\r\n{headers}\r\n\r\n{OPENING}"
        )
        .unwrap();
        stream
    }
}

#[test]
fn a_file_of_several_chunks_comes_back_as_it_was_by_every_way() {
    let service = Service::start();
    let (task, bot) = service.task();
    let mut content = vec![0; 3_500_000];
    fastrand::Rng::with_seed(1).fill(&mut content);
    content.extend(PASSWORD.as_bytes());
    bot.announce(r"C:\Users\bot\März report.xlsx");
    service.caller("hand", "BOT").upload("/artifact/log/1", b"other").refuses(403, "nobody else");
    bot.upload("/artifact/log/1", &content).is(200);
    bot.upload("/artifact/log/1", b"again").refuses(409, "already");

    let listed = json!([{"id": 1, "name": "Report", "fileName": "März report.xlsx", "size": content.len()}]);
    assert_holds(&service.show(task)["artifacts"], &listed);
    assert_holds(&bot.get(&format!("/api/v1/artifacts?task={task}"))["items"], &listed);
    for path in ["GET /artifact/1/file", "GET /api/v1/artifacts/1/file"] {
        let reply = bot.ask(path).is(200);
        assert!(reply.body == content, "{path} gave other bytes");
        assert_eq!(reply.headers["content-disposition"], "attachment; filename*=UTF-8''M%C3%A4rz%20report.xlsx");
    }
    service.desk.run("tasks download 1").ok();
    assert!(std::fs::read(service.desk.path("März report.xlsx")).unwrap() == content, "other bytes were saved");
    service.desk.run("tasks download 1").exits(1).says("already");
}

#[test]
fn secrets_are_masked_in_text_files_but_a_pin_is_not_taken_out_of_a_number() {
    let service = Service::start();
    service.operator.announce("run.log");
    let line = |secret: &str| format!("account 99471100 {secret}\n").repeat(60_000);
    service.operator.upload("/artifact/log/1", line(PASSWORD).as_bytes()).is(200);
    assert!(service.desk.run("tasks download 1 --to -").ok().stdout == line("***"), "it was masked otherwise");
    let entry =
        service.operator.post("/datapool/work/push", json!({"values": {"invoice": "99471100", "note": PASSWORD}}));
    assert_holds(&entry["values"], &json!({"invoice": "99471100", "note": "***"}));
}

#[test]
fn file_names_are_reduced_to_safe_base_names() {
    let service = Service::start();
    let long = format!("{}.csv", "é".repeat(300));
    let cases = [
        ("../../etc/cron.d/job", "job"),
        ("..", "artifact"),
        ("out/", "out"),
        (".profile", "profile"),
        ("C:a\r\n\0\"b.txt", "C_a____b.txt"),
        ("", "Report"),
        (&long, &long[404..]),
    ];
    for (given, safe) in cases {
        assert_eq!(service.operator.announce(given)["fileName"], safe);
    }
}

#[test]
fn an_unfinished_upload_is_never_seen_and_leaves_nothing() {
    let service = Service::start();
    let bot = &service.operator;
    bot.announce("big.bin");
    let mut answer = String::new();
    bot.begin_upload(300 << 20).read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("256 MiB"), "{answer}");

    let mut stream = bot.begin_upload(100 << 20);
    // More than the sockets hold, so that some has been stored by now.
    stream.write_all(&vec![0; 24 << 20]).unwrap();
    bot.ask("GET /artifact/1").is(404);
    bot.ask("GET /artifact/1/file").is(404);
    assert_holds(&bot.get("/artifact"), &json!({"content": [], "totalPages": 0}));
    drop(stream);
    wait_until("the upload is discarded", || bot.upload("/artifact/log/1", b"").status == 404);
}

#[test]
fn javascript_pages_through_results_and_past_their_end() {
    let service = Service::start();
    let bot = &service.operator;
    for id in 1..=3 {
        bot.announce("empty.txt");
        bot.upload(&format!("/artifact/log/{id}"), b"").is(200);
    }
    for (page, content) in [(0, json!([{"id": 3}, {"id": 2}])), (1, json!([{"id": 1}])), (9, json!([]))] {
        let listed = bot.get(&format!("/artifact?size=2&page={page}&sort=&days=7"));
        assert_holds(&listed, &json!({"content": content, "totalPages": 2}));
    }
    assert_eq!(bot.ask("GET /artifact/1/file").is(200).text(), "");
}

#[test]
fn retention_removes_what_was_posted_with_its_task() {
    let service = Service::start();
    let (task, bot) = service.task();
    bot.send("POST /error", json!({"message": "oops"})).is(201);
    bot.upload("/error/1/screenshot", b"png").is(200);
    bot.post("/log/runs/entry", json!({"n": 1}));
    let screenshot = json!([{"kind": "SCREENSHOT", "post": 1, "fileName": "shot.png"}]);
    assert_holds(&service.end(task, ""), &json!({"posts": [{}, {}], "artifacts": screenshot}));

    service.desk.advance("31d");
    wait_until("the task is removed", || service.desk.rows("tasks list").is_empty());
    assert_eq!([service.desk.rows("tasks posts").len(), service.desk.rows("tasks artifacts").len()], [0, 0]);
}

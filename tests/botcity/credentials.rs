use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Caller, KEY, PASSWORD, Service};
use crate::support::Desk;

fn secret(key: &str, value: &str) -> serde_json::Value {
    json!({"key": key, "value": value, "valid": true})
}

#[test]
fn a_task_reads_only_what_its_automation_lists() {
    let service = Service::start();
    let (_, bot) = service.task();
    let reply = bot.ask("GET /credential/erp/key/password").is(200);
    assert_eq!(reply.text(), PASSWORD);
    assert_eq!(reply.headers["content-type"], "text/plain; charset=utf-8");
    bot.ask("GET /credential/erp/key/user").refuses(404, "no key `user`");

    service.operator.post("/credential/spare/key", secret("cookie", "not for bots"));
    for label in ["bank", "spare", "unknown"] {
        bot.ask(&format!("GET /credential/{label}/key/password")).refuses(403, "lists it");
        bot.ask(&format!("GET /credential/{label}")).refuses(403, "lists it");
        bot.send(&format!("POST /credential/{label}/key"), secret("password", "mine")).refuses(403, "lists it");
    }
    service.operator.send("POST /credential/erp/key", secret("password", "new")).refuses(409, "a manifest says");
}

#[test]
fn a_list_that_is_sent_back_changes_only_what_was_changed() {
    let service = Service::start();
    let boss = &service.operator;
    assert_eq!(boss.ask("GET /credential/session").is(404).json()["message"], "credential not found");
    boss.post(
        "/credential",
        json!({"label": "session", "secrets": [secret("a", "1"), secret("b", "2"), secret("c", "3")]}),
    );
    let mut listed = boss.get("/credential/session");
    boss.post("/credential/session/key", secret("b", "newer"));
    listed["secrets"][0]["value"] = "changed".into();
    listed["secrets"].as_array_mut().unwrap().pop();
    boss.post("/credential/session", listed);

    let read = |key| boss.ask(&format!("GET /credential/session/key/{key}"));
    assert_eq!([read("a").text(), read("b").text()], ["changed", "newer"]);
    read("c").is(404);
    boss.post("/credential/session", json!({"secrets": []}));
    read("a").is(404);
}

#[test]
fn secrets_that_a_task_read_or_set_are_masked_and_it_never_gets_the_key() {
    let service = Service::start();
    let set = |caller: &Caller, value| caller.post("/credential/session/key", secret("cookie", value));
    set(&service.operator, "before-it-began");
    let (task, bot) = service.task();
    set(&service.operator, "while-it-ran");
    assert_eq!(bot.ask("GET /credential/session/key/cookie").text(), "while-it-ran");
    set(&bot, "its-own-rotation");

    let all = format!("before-it-began while-it-ran its-own-rotation {}", bot.token);
    bot.post("/alerts", json!({"message": all}));
    bot.post("/log/runs/entry", json!({"said": all}));
    bot.post(&format!("/task/{task}"), json!({"state": "FINISHED", "finishMessage": all}));
    let shown = service.end(task, &format!("echo {all} \"[$NIGHTDESK_CREDENTIAL_KEY]\""));
    for pointer in ["/message", "/posts/0/message", "/posts/1/details/said"] {
        assert_eq!(shown.pointer(pointer).unwrap(), "*** *** *** ***");
    }
    assert_eq!(service.desk.run(&format!("tasks logs {task}")).ok().stdout, "*** *** *** *** []\n");
}

#[test]
fn a_folder_makes_itself_a_private_key_and_holds_no_secret_in_the_clear() {
    let service = Service::on(Desk::on_sqlite());
    let (boss, desk) = (&service.operator, &service.desk);
    boss.post("/credential/session/key", secret("cookie", "chocolate-chip"));
    for file in std::fs::read_dir(desk.path(".nightdesk")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(memchr::memmem::find(&bytes, b"chocolate-chip").is_none());
    }
    let (file, key) = (desk.path(".nightdesk/credential.key"), desk.read(".nightdesk/credential.key"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let both_refuse = |why| {
        boss.ask("GET /credential/session/key/cookie").refuses(409, why);
        boss.send("POST /credential/other/key", secret("a", "b")).refuses(409, why);
    };
    std::fs::remove_file(file).unwrap();
    both_refuse("cannot read the credential key");
    for (wrong, why) in [(KEY, "is not the one"), ("hunter2", "64 hexadecimal digits")] {
        desk.write(".nightdesk/credential.key", wrong);
        both_refuse(why);
    }
    desk.write(".nightdesk/credential.key", key);
    assert_eq!(boss.ask("GET /credential/session/key/cookie").text(), "chocolate-chip");
}

#[test]
fn only_postgresql_must_be_given_a_key() {
    let service = Service::on(Desk::new());
    let reply = service.operator.send("POST /credential/session/key", secret("a", "b"));
    if service.desk.store().starts_with("postgres") {
        reply.refuses(409, "give every runner the same one");
    } else {
        reply.is(200);
    }
}

#[test]
fn validate_knows_unmanaged_credentials_by_name() {
    let validate = |listed: &str, keys: &str| {
        let bot = format!("kind: Automation\nname: bot\ncommand: ['true']\ncredentials: [{listed}]");
        Desk::with_manifest(&format!("{bot}\n---\nkind: Credential\nname: session\n{keys}")).run("validate")
    };
    validate("session", "unmanaged: true").ok();
    validate("sesion", "unmanaged: true").exits(1).says("no Credential named `sesion`");
    validate("session", "").exits(1).says("has no secrets");
    validate("session", "unmanaged: true\nsecrets: {a: {fromEnv: A}}").exits(1).says("`secrets` works only with");
}

use serde_json::json;

use super::{Caller, Service, assert_holds};

/// Every route, and how many of VIEWER, BOT and a task's token are too weak for it.
const ROUTES: &[(&str, usize)] = &[
    ("GET /datapool", 0),
    ("POST /datapool", 3),
    ("GET /datapool/{label}", 0),
    ("POST /datapool/{label}", 2),
    ("DELETE /datapool/{label}", 3),
    ("GET /datapool/{label}/summary", 0),
    ("POST /datapool/{label}/push", 1),
    ("GET /datapool/{label}/pull", 1),
    ("GET /datapool/{label}/entry/{id}", 0),
    ("POST /datapool/{label}/entry/{id}", 1),
    ("DELETE /datapool/{label}/entry/{id}", 1),
    ("PUT /datapool/{label}/entry/{id}/cancel", 1),
    ("POST /task", 2),
    ("GET /task/{id}", 0),
    ("POST /task/{id}", 2),
    ("POST /alerts", 1),
    ("POST /message", 1),
    ("POST /error", 1),
    ("POST /error/{id}/screenshot", 1),
    ("POST /error/{id}/attachments", 1),
    ("GET /log", 0),
    ("POST /log", 1),
    ("GET /log/{label}", 0),
    ("DELETE /log/{label}", 3),
    ("POST /log/{label}/entry", 1),
    ("GET /log/{label}/entry-list", 0),
    ("GET /log/{label}/export", 0),
    ("GET /artifact", 0),
    ("POST /artifact", 1),
    ("POST /artifact/log/{id}", 1),
    ("GET /artifact/{id}", 0),
    ("GET /artifact/{id}/file", 0),
    ("POST /credential", 2),
    ("GET /credential/{label}", 2),
    ("POST /credential/{label}", 2),
    ("POST /credential/{label}/key", 2),
    ("GET /credential/{label}/key/{key}", 2),
];

#[test]
fn the_table_has_every_route_that_needs_a_token() {
    let route = regex::Regex::new(r#"\.route\(\s*"([^"]+)",\s*(.*)"#).unwrap();
    let method = regex::Regex::new(r"\b(get|post|put|patch|delete)\(").unwrap();
    let mut served = Vec::new();
    for found in route.captures_iter(include_str!("../../src/http/maestro/mod.rs")) {
        served.extend(method.captures_iter(&found[2]).map(|verb| format!("{} {}", verb[1].to_uppercase(), &found[1])));
    }
    served.retain(|line| !ROUTES.iter().any(|(listed, _)| listed == line));
    assert_eq!(served, ["GET /maestro/version", "POST /workspace/login"]);
}

#[test]
fn every_route_refuses_a_missing_revoked_or_ended_token_and_too_weak_a_role() {
    let service = Service::start();
    let (revoked, (ended, late)) = (service.caller("gone", "OPERATOR"), service.task());
    for caller in [&revoked, &late] {
        caller.ask("GET /datapool/work/pull").is(204);
    }
    service.desk.run("tokens revoke gone").ok();
    service.end(ended, "");
    let unknown = Caller { token: "nd_unknown".into(), ..revoked.clone() };
    let callers =
        [service.caller("eye", "VIEWER"), service.caller("hand", "BOT"), service.task().1, service.operator.clone()];

    for (route, too_weak) in ROUTES {
        let line = route.replace("{label}", "session").replace("{id}", "999").replace("{key}", "cookie");
        let status = |caller: &Caller| caller.ask(&line).status;
        assert_eq!(unknown.request(&line, &[], ()).status, 401, "{route}");
        assert_eq!([&unknown, &revoked, &late].map(status), [401; 3], "{route}");
        for (rank, caller) in callers.iter().enumerate() {
            let status = status(caller);
            assert!(status != 401 && status < 500, "{route} gave caller {rank} a {status}");
            assert_eq!(status == 403, rank < *too_weak, "{route} gave caller {rank} a {status}");
        }
    }
}

#[test]
fn a_login_is_a_tokens_name_and_the_token() {
    let service = Service::start();
    let boss = &service.operator;
    let login = |name: &str, key: &str| {
        boss.request("POST /workspace/login", &[], json!({"login": name, "key": key}).to_string())
    };
    assert_eq!(login("boss", &boss.token).is(200).json()["accessToken"], boss.token);
    login("other", &boss.token).is(401);
    login("boss", "nd_wrong").is(401);
    boss.request("GET /maestro/version", &[], ()).is(200);
    let bearer = format!("Bearer {}", boss.token);
    boss.request("GET /datapool/work", &[("Authorization", &bearer), ("organization", "")], ()).is(200);
}

#[test]
fn a_task_undoes_only_its_own_automations_pause() {
    let service = Service::start();
    let ((_, first), (_, second)) = (service.task(), service.task());
    let (on, off) = (json!({"active": true}), json!({"active": false}));
    assert_holds(&first.post("/datapool/work", &off), &off);
    assert_holds(&second.post("/datapool/work", &on), &on);

    service.desk.run("pools deactivate work").ok();
    first.post("/datapool/work", &off);
    first.send("POST /datapool/work", &on).refuses(403, "did not pause");
    assert_holds(&service.operator.post("/datapool/work", &on), &on);
}

#[test]
fn a_task_steers_itself_and_the_tasks_that_it_created() {
    let service = Service::start();
    let ((own, bot), (other, _)) = (service.task(), service.task());
    for change in [json!({"interrupted": true}), json!({"state": "START"}), json!({"state": "FINISHED"})] {
        bot.send(&format!("POST /task/{other}"), change).refuses(403, "only task");
    }
    let child = bot.post("/task", json!({"activityLabel": "elsewhere"}))["id"].clone();
    assert_eq!(bot.post(&format!("/task/{child}"), json!({"interrupted": true}))["interrupted"], true);
    assert_eq!(bot.post("/alerts", json!({"taskId": child}))["taskId"], child);
    assert_eq!(bot.post("/alerts", json!({"taskId": other}))["taskId"], own);
}

#[test]
fn a_bot_withdraws_and_edits_only_what_it_added() {
    let service = Service::start();
    let bot = service.caller("hand", "BOT");
    service.operator.push("theirs");
    bot.send("PUT /datapool/work/entry/1/cancel", "{}").refuses(403, "did not add");
    bot.ask("DELETE /datapool/work/entry/1").refuses(403, "did not add");
    bot.send("POST /datapool/work/entry/1", json!({"values": {"amount": 9}})).refuses(403, "did not add");

    bot.push("own");
    bot.post("/datapool/work/entry/2", json!({"state": "PENDING", "priority": 4, "values": {"amount": 9}}));
    bot.send("PUT /datapool/work/entry/2/cancel", json!({"state": "CANCELED", "message": "twice"})).is(200);
    let canceled = json!({"state": "CANCELED", "message": "twice", "priority": 4, "values": {"amount": 9.0}});
    assert_holds(&service.desk.rows("items list work").into(), &json!([{"state": "PENDING"}, canceled]));
}

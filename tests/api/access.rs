use serde_json::{Value, json};

use super::serve;
use crate::support::{Client, wait_until};

/// The method, a path and the declared role of every operation that needs a token.
fn guarded_routes(document: &Value) -> Vec<(String, String, String)> {
    let (mut routes, mut open) = (Vec::new(), Vec::new());
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let concrete = path.replace("{name}", "payments").replace("{id}", "999");
            match operation["x-role"].as_str() {
                Some(role) => routes.push((method.to_uppercase(), concrete, role.to_owned())),
                None => open.push(path),
            }
        }
    }
    assert_eq!(open, ["/healthz"]);
    routes
}

/// The role that a route ought to need, whatever the document says.
fn due_role(method: &str, path: &str) -> &'static str {
    let is_work = ["/payments/items", "/claim", "/reports"].iter().any(|end| path.ends_with(end));
    match method {
        "GET" => "VIEWER",
        "POST" if is_work => "BOT",
        _ => "OPERATOR",
    }
}

#[test]
fn every_route_refuses_a_missing_revoked_ended_or_weak_token() {
    let (desk, runner, operator) = serve("");
    desk.write("manifests/script.sh", "printf %s \"$NIGHTDESK_TOKEN\" > token; nightdesk items add payments ref=own");
    operator.post("tasks", &json!({"automation": "script"}));
    wait_until("the task ends", || operator.get("tasks/1")["state"] == "SUCCEEDED");
    let ended = Client::new(&runner.url, &desk.read("manifests/token"));
    let (viewer, bot) = (desk.client(&runner, "VIEWER"), desk.client(&runner, "BOT"));
    let routes = guarded_routes(&viewer.get("openapi.json"));
    assert!(routes.len() > 25);

    for (number, (method, path, role)) in routes.iter().enumerate() {
        assert_eq!(role, due_role(method, path), "{method} {path}");
        let body = if path.ends_with("/items") || path.ends_with("/reports") { "[]" } else { "{}" };
        let call = |client: &Client| client.send(method, path, body);
        call(&Client::new(&runner.url, "")).refused(401, "needs a token");
        call(&Client::new(&runner.url, "nd_0000")).refused(401, "unknown");
        call(&ended).refused(401, "ended");
        for (client, allowed) in [(&viewer, role == "VIEWER"), (&bot, role != "OPERATOR")] {
            if allowed {
                assert!(![401, 403].contains(&call(client).status), "{method} {path}");
            } else {
                call(client).refused(403, &format!("needs {role}"));
            }
        }
        // It is used just before it is revoked, so that remembering it would show.
        let token = desk.run(&format!("tokens create t{number} --role OPERATOR")).ok().stdout;
        let fleeting = Client::new(&runner.url, token.trim());
        assert!(![401, 403].contains(&call(&fleeting).status), "{method} {path}");
        desk.run(&format!("tokens revoke t{number}")).ok();
        call(&fleeting).refused(401, "revoked");
    }
}

#[test]
fn health_needs_no_token_and_strays_get_the_same_refusal_shape() {
    let (_desk, runner, client) = serve("");
    assert_eq!(Client::new(&runner.url, "").get("/healthz"), json!({"status": "ok"}));
    client.send("GET", "nothing", "").refused(404, "no such route");
    client.send("PUT", "status", "").refused(405, "another method");
    client.send("GET", "items/seven", "").refused(400, "seven");
    assert_eq!(client.send("GET", "status", "").headers["cache-control"], "no-store");
}

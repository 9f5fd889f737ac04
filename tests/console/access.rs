//! Signing in and out, roles, and forms from elsewhere.

use serde_json::json;

use super::visitor::{Seen, Visitor, encoded};
use super::{MANIFEST, running};
use crate::support::{Desk, Server};

/// Every form that changes something, but for the upload and the sign-out.
const FORMS: &[&str] = &[
    "/datapools/invoices/add",
    "/datapools/invoices/activate",
    "/datapools/invoices/deactivate",
    "/datapools/invoices/change",
    "/items/1/edit",
    "/items/1/restart",
    "/items/1/settle",
    "/loads/1/retry",
    "/datasources/orders/reload",
    "/automations/wait/start",
    "/tasks/1/stop",
];
const FIELDS: &[(&str, &str)] = &[("value:invoice", "new"), ("value:amount", "1"), ("do", "delete"), ("id", "1")];
const IMPORT: &str = "/datapools/invoices/import";

fn link(desk: &Desk) -> String {
    desk.run("console").ok().says("works once").stdout.trim().split_once("/sign-in?link=").unwrap().1.into()
}

#[track_caller]
fn assert_untouched(desk: &Desk) {
    assert_eq!(desk.column("items list invoices", "/values/invoice"), json!(["old"]));
    assert_eq!((desk.pool("invoices")["active"].as_bool(), desk.rows("tasks list").len()), (Some(false), 0));
}

#[test]
fn a_stranger_is_sent_to_sign_in_and_then_back_but_never_to_another_host() {
    let (desk, runner) = running();
    let (stranger, token) = (Visitor::stranger(&runner), desk.client(&runner, "VIEWER").token);
    stranger.get("/").leads_to("/sign-in");
    stranger.get("/tasks?state=FAILED").leads_to("/sign-in?back=%2Ftasks%3Fstate%3DFAILED");
    for path in FORMS {
        stranger.post(path, FIELDS).leads_to("/sign-in");
    }
    let refused = stranger.post("/sign-in", &[("token", "nd_wrong")]).shows(403, "This token is unknown");
    assert_eq!(refused.header("set-cookie"), "");
    let back = |path| stranger.post("/sign-in", &[("token", &token), ("back", path)]);
    back("/tasks?state=FAILED").leads_to("/tasks?state=FAILED");
    for elsewhere in ["//example.invalid", "https://example.invalid", "/\\example.invalid", "/\t/example.invalid"] {
        back(elsewhere).leads_to("/");
    }
}

#[test]
fn an_unknown_address_gives_a_browser_a_page() {
    let (_desk, runner) = running();
    let stranger = Visitor::stranger(&runner);
    let browse = |path| stranger.send(path, &[("Accept", "text/html,*/*;q=0.8")], None);
    let page = browse("/datapols").shows(404, "Go to the overview");
    assert!(page.header("content-type").starts_with("text/html") && !page.header("content-security-policy").is_empty());
    browse("/sign-out").shows(405, "Go to the overview");
    stranger.get("/datapols").refused(404, "no such route");
}

#[test]
fn a_link_signs_in_once_and_looking_at_it_does_nothing() {
    let (desk, runner) = running();
    let (stranger, secret) = (Visitor::stranger(&runner), link(&desk));
    for _ in 0..2 {
        let preview = stranger.send(&format!("/sign-in?link={secret}"), &[("Sec-Fetch-Site", "cross-site")], None);
        assert_eq!(preview.shows(200, "Open the console").header("set-cookie"), "");
    }
    Visitor { cookie: format!("nightdesk-session={secret}"), ..Visitor::stranger(&runner) }
        .get("/")
        .leads_to("/sign-in");
    assert!(Visitor::signed_in(&runner, ("link", &secret)).page("/").contains("tester <span class=\"role\">OPERATOR"));
    stranger.post("/sign-in", &[("link", &secret)]).shows(403, "was used already");

    let late = link(&desk);
    desk.advance("11m");
    stranger.get(&format!("/sign-in?link={late}")).shows(403, "has expired");
    stranger.post("/sign-in", &[("link", &late)]).shows(403, "has expired");
}

#[test]
fn the_command_says_so_when_no_runner_is_up() {
    let (desk, runner) = running();
    desk.run("console").ok().prints(&format!("{}/sign-in?link=", runner.url));
    desk.run("console --url https://desk.example").ok().prints("https://desk.example/sign-in?link=");
    runner.stop();
    assert_eq!(desk.run("console").exits(1).says("no runner is up").stdout, "");
}

#[test]
fn a_session_ends_on_sign_out_with_its_token_and_with_age() {
    let (desk, runner) = running();
    let [leaving, revoked, aging] = ["OPERATOR", "BOT", "VIEWER"].map(|role| Visitor::with_role(&desk, &runner, role));
    assert!(leaving.post("/sign-out", &[]).leads_to("/sign-in").header("set-cookie").contains("Max-Age=0"));
    leaving.get("/").leads_to("/sign-in");
    desk.run("tokens revoke bot").ok();
    revoked.get("/").leads_to("/sign-in");
    desk.advance("11h");
    aging.page("/");
    desk.advance("2h");
    aging.get("/").leads_to("/sign-in");
}

#[test]
fn a_session_is_stored_hashed_and_outlives_its_runner() {
    let desk = Desk::on_sqlite();
    desk.write("manifests/main.yaml", MANIFEST);
    let runner = desk.start("manifests");
    let (visitor, link) = (Visitor::with_role(&desk, &runner, "VIEWER"), link(&desk));
    runner.stop();
    desk.run("backup copy.db").ok();
    let stored = String::from_utf8_lossy(&std::fs::read(desk.path("copy.db")).unwrap()).into_owned();
    assert!(
        stored.contains("SESSION")
            && !stored.contains(&link)
            && !stored.contains(visitor.cookie.split_once('=').unwrap().1)
    );
    let next = desk.start("");
    Visitor { url: next.url.clone(), ..visitor }.page("/");
}

#[test]
fn cookies_are_closed_to_scripts_and_other_sites_and_secure_behind_tls() {
    let desk = Desk::with_manifest(MANIFEST);
    let token = desk.run("tokens create ann --role VIEWER").ok().stdout;
    for (flag, name, end) in [
        ("", "nightdesk-session=", "; HttpOnly; SameSite=Lax"),
        ("--behind-tls-proxy", "__Host-nightdesk-session=", "; HttpOnly; SameSite=Lax; Secure"),
    ] {
        let runner = desk.start(&format!("manifests {flag}"));
        let answer = Visitor::stranger(&runner).post("/sign-in", &[("token", &token)]);
        let cookie = answer.header("set-cookie");
        assert!(cookie.starts_with(name) && cookie.ends_with(end), "{cookie}");
        Visitor::signed_in(&runner, ("token", &token));
        runner.stop();
    }
}

#[test]
fn roles_are_applied_and_shown() {
    let (desk, runner) = running();
    desk.run("items add invoices invoice=old amount=1").ok();
    let [viewer, bot, operator] = ["VIEWER", "BOT", "OPERATOR"].map(|role| Visitor::with_role(&desk, &runner, role));
    for (visitor, forms) in [(&viewer, FORMS), (&bot, &FORMS[1..])] {
        for path in forms {
            visitor.post(path, FIELDS).shows(403, "and this needs");
        }
        visitor.upload(IMPORT, "a.csv", "invoice,amount\nnew,1").shows(403, "and this needs OPERATOR");
    }
    assert_untouched(&desk);
    for (path, control) in [
        ("/", "/activate"),
        ("/datapools/invoices", "/add"),
        ("/datapools/invoices", "/change"),
        ("/items/1", "/edit"),
        ("/automations/wait", "/start"),
    ] {
        assert!(operator.page(path).contains(control) && !viewer.page(path).contains(control), "{control} on {path}");
    }
    bot.post(FORMS[0], FIELDS).leads_to("/datapools/invoices");
}

#[test]
fn a_form_from_another_site_or_session_changes_nothing() {
    let (desk, runner) = running();
    desk.run("items add invoices invoice=old amount=1").ok();
    let (operator, other) =
        (Visitor::with_role(&desk, &runner, "OPERATOR"), Visitor::signed_in(&runner, ("link", &link(&desk))));
    let good = encoded(&[&[("csrf", operator.proof.as_str())], FIELDS].concat());
    for proof in ["", &other.proof] {
        let mixed = Visitor { proof: proof.into(), cookie: operator.cookie.clone(), url: runner.url.clone() };
        for path in FORMS.iter().chain(&["/sign-out"]) {
            mixed.post(path, FIELDS).shows(403, "not of this session");
        }
        mixed.upload(IMPORT, "a.csv", "invoice,amount\nnew,1").shows(403, "not of this session");
    }
    for header in [
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Site", "same-site"),
        ("Origin", "http://example.invalid"),
        ("Origin", "null"),
    ] {
        for path in FORMS.iter().chain(&["/sign-in", "/sign-out", IMPORT]) {
            operator.send(path, &[header], Some(&good)).shows(403, "came from another site");
        }
    }
    assert_untouched(&desk);
    operator.send(FORMS[0], &[("Origin", &runner.url)], Some(&good)).leads_to("/datapools/invoices");
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_link_and_its_session_are_good_on_every_runner() {
    let server = Server::start();
    let desk = Desk::on(&server);
    desk.write("manifests/main.yaml", MANIFEST);
    let [first, second] = [(); 2].map(|()| desk.start("manifests"));
    let visitor = Visitor::signed_in(&second, ("link", &link(&desk)));
    Visitor { url: first.url.clone(), ..visitor }.post("/sign-out", &[]).leads_to("/sign-in");
}

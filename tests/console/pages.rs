//! What the pages show.

use std::collections::BTreeSet;
use std::fmt::Write;

use regex::Regex;
use serde_json::json;

use super::running;
use super::visitor::{Seen, Visitor};
use crate::support::{Desk, wait_until};

const MARKUP: &str = "<i>\"x\"</i>";
const AS_TEXT: &str = "&lt;i&gt;";

fn found(pattern: &str, page: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(page).map(|found| found[1].replace("&amp;", "&")).collect()
}

fn listed(page: &str) -> Vec<i64> {
    found(r#"<tr id="item-(\d+)""#, page).iter().map(|id| id.parse().unwrap()).collect()
}

fn step(page: &str, label: &str) -> Option<String> {
    found(&format!(r#"href="([^"]*)">{label}<"#), page).pop()
}

#[test]
fn every_link_leads_to_a_strict_page_on_which_markup_is_text() {
    let (desk, runner) = running();
    let client = desk.client(&runner, "BOT");
    let operator = Visitor::signed_in(
        &runner,
        ("token", &desk.run_args(&["tokens", "create", MARKUP, "--role", "OPERATOR"]).ok().stdout),
    );
    desk.run_args(&["items", "add", "by hand", &format!("{MARKUP}={MARKUP}")]).ok();
    operator
        .upload("/datapools/invoices/import", "<i>.csv", "invoice,amount,supplier\n<i>,1,Nobody\nb,<i>,c")
        .leads_to("/loads/1");
    desk.write("manifests/inbox/<i>.csv", "<i>\n1\n");
    operator.post("/datapools/invoices/activate", &[]).leads_to("/");
    wait_until("the item has failed", || desk.pool("invoices")["counts"]["ERROR"] == 1);
    wait_until("the file has failed", || desk.column("loads list", "/state") == json!(["LOADED", "FAILED"]));
    operator.post("/automations/wait/start", &[("new-name", MARKUP), ("new-value", MARKUP)]).leads_to("/tasks/2");
    wait_until("the bot has written", || desk.run("tasks logs 2").stdout.contains("waiting"));
    for (route, status) in
        [("alerts", 200), ("message", 200), ("error", 201), ("log/%3Ci%3E/entry", 200), ("artifact", 200)]
    {
        let post = json!({"taskId": 2, "title": MARKUP, "message": MARKUP, "body": MARKUP, "stackTrace": MARKUP, "name": MARKUP, MARKUP: MARKUP});
        client.send("POST", &format!("/api/v2/{route}"), post.to_string()).shows(status, "");
    }
    let file =
        "--edge\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.html\"\r\n\r\n<i>\r\n--edge--\r\n";
    let headers = [("token", client.token.as_str()), ("Content-Type", "multipart/form-data; boundary=edge")];
    operator.send("/api/v2/artifact/log/1", &headers, Some(file)).shows(200, "");

    let (mut seen, mut waiting, mut downloads) = (BTreeSet::new(), vec!["/".to_owned()], BTreeSet::new());
    let inline = Regex::new(r"<i>|<style| style=|<script>| on[a-z]+=|(src|href|action)=.(https?:)?//").unwrap();
    while let Some(path) = waiting.pop() {
        if !seen.insert(path.clone()) {
            continue;
        }
        let answer = operator.get(&path).shows(200, "");
        assert!(
            answer
                .header("content-security-policy")
                .starts_with("default-src 'none'; script-src 'self'; style-src 'self';")
        );
        if answer.header("content-disposition").starts_with("attachment") {
            downloads.insert(path);
        } else if answer.header("content-type").starts_with("text/html") {
            assert_eq!(inline.find(&answer.text).map(|found| found.as_str()), None, "on {path}: {}", answer.text);
            waiting.extend(
                found(r##"(?:href|src)="(/[^"#]*)"##, &answer.text)
                    .into_iter()
                    .filter(|path| !path.contains('&') || path.contains("change")),
            );
        }
    }
    for path in [
        "/artifacts/1",
        "/tasks/2/log",
        "/loads/1/export",
        "/datapools/invoices/example",
        "/datapools/by%20hand/export",
    ] {
        assert!(downloads.contains(path), "{path} is not among {downloads:?}");
    }
    for path in [
        "/",
        "/datapools/by%20hand",
        "/items/1",
        "/items/1/edit",
        "/items/2",
        "/loads",
        "/loads/1",
        "/tasks/1",
        "/tasks/2",
        "/posts",
        "/posts/logs",
        "/parsers/inbox",
    ] {
        assert!(seen.contains(path) && operator.page(path).split_once("<main").unwrap().1.contains(AS_TEXT), "{path}");
    }
}

#[test]
fn a_bad_address_gets_a_page_that_says_why() {
    let (desk, runner) = running();
    let viewer = Visitor::with_role(&desk, &runner, "VIEWER");
    desk.run("items add invoices invoice=a amount=1").ok();
    viewer.get("/datapools/invoice").shows(404, "did you mean <code>invoices</code>?");
    for path in [
        "/items/9",
        "/tasks/9",
        "/tasks/9/log",
        "/loads/9",
        "/artifacts/9",
        "/parsers/x",
        "/datasources/x",
        "/automations/x",
    ] {
        viewer.get(path).shows(404, "<h1>Not found");
    }
    for path in ["/items/x", "/tasks?state=x", "/loads?older=x", "/datapools?from=-1", "/datapools/invoices?range=x"] {
        viewer.get(path).shows(400, "<h1>That did not work");
    }
    for cursor in ["older", "newer"] {
        for id in [i64::MIN, i64::MAX] {
            viewer.page(&format!("/datapools/invoices?{cursor}={id}"));
        }
    }
}

#[test]
fn pages_of_items_lead_on_and_back_and_a_rare_match_is_reached() {
    let (desk, runner) = running();
    let operator = Visitor::with_role(&desk, &runner, "OPERATOR");
    let rows = (1..=25_000).fold("invoice,amount\n".to_owned(), |csv, row| csv + &format!("i{row}x,1\n"));
    operator.upload("/datapools/invoices/import", "many.csv", &rows).leads_to("/loads/1");
    let first = operator.page("/datapools/invoices");
    let second = operator.page(&step(&first, "Older").unwrap());
    assert_eq!([listed(&first), listed(&second)].concat(), (24_901..=25_000).rev().collect::<Vec<_>>());
    assert_eq!(listed(&operator.page(&step(&second, "Newer").unwrap())), listed(&first));
    let last = operator.page(&step(&first, "Oldest").unwrap());
    assert_eq!((listed(&last), step(&last, "Older"), step(&first, "Newer")), ((1..=50).rev().collect(), None, None));
    assert_eq!(listed(&operator.page("/datapools/invoices?search=I7X")), [7]);

    desk.run("items cancel 7 --message rare").ok();
    let (mut next, mut matches, mut looks) = (Some("/datapools/invoices?message=rare".to_owned()), Vec::new(), 0);
    while let Some(page) = next.map(|path| operator.page(&path)) {
        matches.extend(listed(&page));
        (next, looks) = (step(&page, "Older"), looks + 1);
    }
    assert_eq!((matches, looks), (vec![7], 3));
    assert_eq!(listed(&operator.page("/datapools/invoices?load=1&state=CANCELED")), [7]);
    assert!(operator.page("/datapools/invoices/change?do=delete&all=yes").contains("Delete 24,999 items?"));
    assert!(operator.page("/datapools/invoices/change?do=delete&all=yes&search=i2500").contains("Delete 2 items?"));
    assert!(
        operator.page("/datapools/invoices/change?do=delete&all=yes&load=1").contains("Delete up to 24,999 items?")
    );
}

#[test]
fn a_task_leads_to_the_items_that_it_claimed() {
    let (desk, runner) = running();
    let viewer = Visitor::with_role(&desk, &runner, "VIEWER");
    for (task, invoices) in [(1, ["a", "b"]), (2, ["c", "d"])] {
        for (priority, invoice) in invoices.iter().enumerate() {
            desk.run(&format!("items add invoices invoice={invoice} amount=1 --priority {priority}")).ok();
        }
        desk.run("pools activate invoices").ok();
        wait_until("the task has ended", || desk.row(&format!("tasks show {task}"))["state"] == "SUCCEEDED");
        desk.run("pools deactivate invoices").ok();
    }
    assert_eq!(step(&viewer.page("/tasks/1"), "2 items").unwrap(), "/datapools/invoices?task=1#items");
    assert_eq!([1, 2].map(|task| listed(&viewer.page(&format!("/datapools/invoices?task={task}")))), [[2, 1], [4, 3]]);
}

#[test]
fn of_a_large_workflow_the_troubled_part_is_drawn_and_no_nodes_overlap() {
    let mut manifest = "kind: Automation\nname: shared\ncommand: ['true']\n".to_owned();
    for pool in 0..300 {
        let bot = if pool < 10 { "defaultAutomation: shared" } else { "" };
        write!(manifest, "---\nkind: Datapool\nname: pool-{pool}\nitemMaxProcessingTime: 1m\n{bot}\n").unwrap();
    }
    let desk = Desk::with_manifest(&manifest);
    let runner = desk.start("manifests");
    let viewer = Visitor::with_role(&desk, &runner, "VIEWER");
    assert!(viewer.page("/").contains("Nothing needs attention"));
    desk.run("items add pool-299 a=1").ok();
    desk.run("items next pool-299").ok();
    desk.advance("2m");
    wait_until("the item has timed out", || desk.pool("pool-299")["counts"]["TIMEOUT"] == 1);
    let page = viewer.page("/");
    assert!(page.contains("1 item timed out in pool-299") && page.contains("id=\"node/datapools/pool-299\""));
    let places = found(r#"transform="translate\((\d+ \d+)\)""#, &page);
    let places: Vec<Vec<i64>> =
        places.iter().map(|place| place.split(' ').map(|at| at.parse().unwrap()).collect()).collect();
    assert_eq!(places.len(), 48);
    for (position, a) in places.iter().enumerate() {
        assert!(places[..position].iter().all(|b| (a[0] - b[0]).abs() > 196 || (a[1] - b[1]).abs() > 78), "{places:?}");
    }
    assert_eq!(found(r#"<tr id="([^"]*)""#, &viewer.page("/datapools?name=L-29")).len(), 11);
}

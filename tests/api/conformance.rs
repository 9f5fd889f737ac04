use std::process::Command;

use serde_json::json;

use super::{fill, serve};
use crate::support::Outcome;

/// Requests name things that exist often enough to get past the look-up.
const CONFIG: &str = r#"
[dictionaries.pools]
values = ["payments"]
[dictionaries.ids]
values = [1, 2, 3, 4, 5]
[parameters]
"path.name" = { dictionary = "pools", probability = 0.8 }
"path.id" = { dictionary = "ids", probability = 0.8 }
"#;

#[test]
#[ignore = "needs schemathesis; scripts/test runs it"]
fn schemathesis_finds_no_server_error_and_no_mismatch() {
    let python =
        std::env::var("NIGHTDESK_TEST_PYTHON").expect("NIGHTDESK_TEST_PYTHON names a python with schemathesis");
    let (desk, runner, client) = serve("");
    desk.write("manifests/script.sh", "echo hello").write("schemathesis.toml", CONFIG);
    fill(&client, 200);
    client.post("datapools/payments/claim", &json!({"max": 2}));
    client.post("reports", &json!([{"id": 1, "state": "ERROR", "message": "no", "output": {"a": 1}}]));
    client.post("tasks", &json!({"automation": "script"}));
    client.send("POST", "datapools/payments/import", "ref,amount\nx,1\ny,lots\n").ok();

    let mut document = client.get("openapi.json");
    // A generated duration would be waited out.
    let wish = "/paths/~1api~1v1~1datapools~1{name}~1claim/post/requestBody/content/application~1json/schema";
    document.pointer_mut(wish).unwrap()["properties"]["wait"] = json!({"enum": ["0s", "1ms"]});
    desk.write("openapi.json", document.to_string());

    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,\
                  response_schema_conformance,negative_data_rejection,ignored_auth";
    let mut command = Command::new(python);
    command.args(["-c", "from schemathesis.cli import schemathesis; schemathesis()", "run", "openapi.json"]);
    command.args(["--url", &runner.url, "--header", &format!("Authorization: Bearer {}", client.token)]);
    command.args(["--checks", checks, "--phases", "coverage,fuzzing", "--max-examples", "20", "--seed", "7"]);
    Outcome::of(command.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1").current_dir(desk.path(""))).ok();
    runner.stop();
}

//! What only PostgreSQL has: TLS, passwords, restarts, and the move to it.

use std::io::Write;
use std::process::Command;

use ::postgres::{Client, NoTls};
use serde_json::json;

use crate::support::{Desk, Outcome, Server, wait_until};

const POOL: &str = "kind: Datapool\nname: work\n";

#[test]
#[ignore = "needs PostgreSQL and openssl; scripts/test runs it"]
fn tls_checks_as_much_as_sslmode_asks() {
    let folder = tempfile::tempdir().unwrap();
    let certify = "
        key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
        for ca in ca stranger; do openssl req -x509 $key -subj /CN=$ca -keyout $ca.key -out $ca.crt; done
        openssl req -x509 $key -subj /CN=db -CA ca.crt -CAkey ca.key -keyout server.key -out server.crt \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    Outcome::of(Command::new("sh").args(["-ec", certify]).current_dir(&folder)).ok();
    std::fs::write(folder.path().join("access"), "hostssl all all 127.0.0.1/32 trust\n").unwrap();
    let settings = ["ssl=on", "ssl_cert_file=../server.crt", "ssl_key_file=../server.key", "hba_file=access"];
    let server = Server::start_in(folder, &settings);

    let desk = Desk::on_sqlite();
    let status = |query: &str| {
        let query = query.replace('@', &format!("sslrootcert={}/", server.folder().display()));
        desk.run(&format!("status --store {}?{query}", server.url))
    };
    status("").ok();
    status("sslmode=require").ok();
    status("sslmode=verify-full&@ca.crt").ok();
    status("sslmode=verify-full&@stranger.crt").exits(1).says("certificate");
    status("sslmode=verify-full").exits(1).says("certificate");
    status("sslmode=disable").exits(1).says("no encryption");
    status("sslmode=strict").exits(1).says("unknown sslmode `strict`");
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_report_is_kept_through_a_database_restart() {
    let server = Server::start();
    let desk = Desk::on(&server);
    let bot = "kind: Automation\nname: bot\nmode: ITEM\ncommand: [sh, -c, 'touch started; until [ -e go ]; do sleep 0.02; done']";
    desk.write("manifests/main.yaml", format!("{POOL}trigger: ALWAYS\ndefaultAutomation: bot\n---\n{bot}"))
        .run("apply")
        .ok();
    let runner = desk.add(&["n=1", "n=2"]).start("");
    wait_until("the bot starts", || desk.path("manifests/started").exists());
    server.crash();
    desk.write("manifests/go", "");
    wait_until("the runner notices", || runner.log().contains("waiting for it"));
    server.recover();
    wait_until("both are done", || desk.states() == json!(["DONE", "DONE"]));
    runner.stop();
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_writer_that_freezes_holds_nobody_up_for_long() {
    let server = Server::start();
    let desk = Desk::on(&server);
    desk.write("manifests/main.yaml", POOL).run("apply").ok();
    for freezes_in_a_copy in [false, true] {
        let mut frozen = Client::connect(&desk.store(), NoTls).unwrap();
        frozen
            .batch_execute("BEGIN; SELECT pg_advisory_xact_lock(hashtext('nightdesk'), hashtext(current_schema()))")
            .unwrap();
        let _copy = freezes_in_a_copy.then(|| {
            let mut copy = frozen.copy_in("COPY counters FROM STDIN").unwrap();
            copy.write_all(b"half a row").unwrap();
            copy
        });
        desk.add(&["n=1"]);
    }
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_server_without_tls_is_refused_by_whoever_asks_for_it() {
    let server = Server::start();
    let status = |desk: Desk, query: &str| desk.run(&format!("status --store {}?{query}", server.url));
    let roots = server.folder().join("roots.pem").display().to_string();
    std::fs::write(&roots, "").unwrap();
    status(Desk::on_sqlite(), &format!("sslrootcert={roots}")).exits(1).says("does not support TLS");
    status(Desk::on_sqlite().with_env("PGSSLROOTCERT", &roots), "").exits(1).says("does not support TLS");
    let strict = || Desk::on_sqlite().with_env("PGSSLMODE", "require");
    status(strict(), "").exits(1).says("does not support TLS");
    status(strict(), "sslmode=disable").ok();
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_database_that_is_not_utf8_is_refused() {
    let server = Server::start();
    let create = "CREATE DATABASE postgres_latin ENCODING 'LATIN1' TEMPLATE template0";
    Client::connect(&server.url, NoTls).unwrap().batch_execute(create).unwrap();
    Desk::on_sqlite().run(&format!("status --store {}_latin", server.url)).exits(1).says("encoding is LATIN1");
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn commits_are_synced_and_a_stricter_setting_is_kept() {
    let server = Server::start();
    let desk = Desk::on(&server);
    desk.write("manifests/main.yaml", POOL).run("apply").ok();
    let mut client = Client::connect(&desk.store(), NoTls).unwrap();
    let tell = "CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql
                AS $$BEGIN RAISE 'commits are %', current_setting('synchronous_commit'); END$$;
                CREATE TRIGGER tell BEFORE INSERT ON counters EXECUTE FUNCTION tell()";
    client.batch_execute(tell).unwrap();
    for (configured, used) in [("off", "on"), ("remote_apply", "remote_apply")] {
        client.batch_execute(&format!("ALTER DATABASE postgres SET synchronous_commit = {configured}")).unwrap();
        desk.run("items add work n=1").exits(1).says(&format!("commits are {used}"));
    }
}

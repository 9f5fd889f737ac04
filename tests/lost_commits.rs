//! A connection to PostgreSQL that breaks at a COMMIT.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::spawn;

use serde_json::json;

use crate::support::{Desk, Server};

#[derive(Clone, Copy, PartialEq)]
enum Loses {
    Commit,
    Answer,
    /// And every connection after it.
    AnswerAndServer,
}

/// The desk's store, by way of a relay that breaks the connection which sends the first COMMIT.
fn through_relay(desk: &Desk, loses: Loses) -> String {
    let (listener, mut url) = (TcpListener::bind("127.0.0.1:0").unwrap(), url::Url::parse(&desk.store()).unwrap());
    let (port, has_cut) = (url.port().unwrap(), Arc::new(AtomicBool::new(false)));
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    spawn(move || {
        for mut client in listener.incoming().flatten() {
            if loses == Loses::AnswerAndServer && has_cut.load(Ordering::SeqCst) {
                return;
            }
            let (mut server, has_cut) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), has_cut.clone());
            let (mut answers, mut asker) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            spawn(move || std::io::copy(&mut answers, &mut asker));
            spawn(move || {
                let mut bytes = [0; 8192];
                while let Ok(length @ 1..) = client.read(&mut bytes) {
                    if bytes[..length].ends_with(b"COMMIT\0") && !has_cut.swap(true, Ordering::SeqCst) {
                        client.shutdown(Shutdown::Both).unwrap();
                        if loses == Loses::Commit {
                            return;
                        }
                    }
                    let _ = server.write_all(&bytes[..length]);
                }
                let _ = server.shutdown(Shutdown::Write);
            });
        }
    });
    format!("{url}&sslmode=disable")
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_command_says_what_became_of_its_commit_or_that_nobody_knows() {
    let server = Server::start();
    let desk = Desk::on(&server);
    desk.write("manifests/main.yaml", "kind: Datapool\nname: work").run("apply").ok();
    let add = |name, loses| desk.run(&format!("items add work n={name} --store {}", through_relay(&desk, loses)));
    add("stored", Loses::Answer).ok().prints("stored");
    add("dropped", Loses::Commit).exits(1).says("the store is unavailable");
    add("doubtful", Loses::AnswerAndServer).exits(1).says("the change may have been made");
    assert_eq!(desk.column("items list work", "/values/n"), json!(["stored", "doubtful"]));
}

//! Real child processes: their pipes, their ends, their trees and their secrets.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use nightdesk::process::{self, Command, Conversation, End, Environment, Finished, Heard, Mask, Stdout, Stop};

use crate::support::Desk;

fn command(desk: &Desk, arguments: &[&str]) -> Command {
    Command::new(arguments, desk.path(""), Environment::inherit([""; 0]))
}

fn shell(desk: &Desk, script: &str) -> Command {
    command(desk, &["bash", "-c", script])
}

/// How it ended, its stdout and its log.
fn run(command: &Command, stdin: &[u8]) -> (Finished, String, String) {
    let (mut stdout, mut log) = (Vec::new(), Vec::new());
    let finished = command.run(stdin, Stdout::Sink(&mut |bytes| stdout.extend(bytes)), &mut |bytes| log.extend(bytes));
    (finished.unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(log).unwrap())
}

fn lines(conversation: &mut Conversation) -> String {
    match conversation.receive(None, &mut |_| {}) {
        Heard::Lines(lines) => String::from_utf8(lines.to_vec()).unwrap(),
        other => panic!("heard {other:?}"),
    }
}

fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

/// Prints the ids of a child, a child in another session, an orphan there, and one with no environment either.
const FAMILY: &str = r#"
    settle='echo $$; exec sleep 600 >&- 2>&-'
    a=$(sh -c "$settle" &)
    read b < <(setsid sh -c "$settle")
    c=$(setsid sh -c "$settle" &)
    read d < <(exec setsid env -i sh -c "$settle")
    echo $$ $a $b $c $d
    exec env -i sleep 600
"#;

#[test]
fn a_megabyte_on_every_pipe_does_not_hang() {
    let desk = Desk::new();
    let input = "row\n".repeat(250_000);
    let (finished, stdout, log) = run(&shell(&desk, "yes noise | head -c 1200000 >&2; cat"), input.as_bytes());
    assert_eq!(finished.end, End::Exited(0));
    assert!(stdout == input);
    assert_eq!(log.len(), 1_200_000);
    assert_eq!(finished.last_line(), Some("noise"));
    assert!(finished.stderr_tail.len() <= 4096 && !finished.left_processes);
}

#[test]
fn input_that_is_never_read_is_dropped() {
    let (finished, ..) = run(&shell(&Desk::new(), "printf 'first\nno stock\n\n' >&2; exit 65"), &vec![b'x'; 1 << 20]);
    assert_eq!((finished.end, finished.last_line()), (End::Exited(65), Some("no stock")));
}

#[test]
fn stdout_can_go_to_a_file_and_a_relative_program_is_in_the_folder() {
    let desk = Desk::new();
    desk.write("bin/bot", "#!/bin/sh\necho \"$1\"; ls\n");
    run(&command(&desk, &["chmod", "+x", "bin/bot"]), b"");
    let file = File::create(desk.path("out")).unwrap();
    command(&desk, &["bin/bot", "a $b; c"]).run(b"", Stdout::File(&file), &mut |_| {}).unwrap();
    assert_eq!(desk.read("out"), "a $b; c\nbin\nout\n");
}

#[test]
fn a_command_that_cannot_start_says_why() {
    let desk = Desk::new();
    let scripts = r"printf '#!/bin/sh\r\n' >crlf; echo ls >bare; echo ls >plain; chmod +x crlf bare";
    run(&shell(&desk, scripts), b"");
    for (arguments, cause) in [
        (&["no-such-program"][..], "not on the PATH; install it"),
        (&["python3 bot.py"], "give each argument an entry of its own"),
        (&["plain"], "write `./plain`"),
        (&["./plain"], "run `chmod +x`"),
        (&["./crlf"], "LF line ends"),
        (&["./bare"], "give a script a `#!` line"),
        (&["./gone"], "there is no file"),
        (&["true", "a\0b"], "NUL"),
        (&[], "names no program"),
    ] {
        let error = command(&desk, arguments).converse().err().unwrap().to_string();
        assert!(error.starts_with("cannot start `") && error.contains(cause), "{error}");
    }
    let error = Command { folder: desk.path("gone"), ..command(&desk, &["true"]) }.converse().err().unwrap();
    assert!(error.cause.contains("does not exist"), "{error}");
}

#[test]
fn a_signal_is_told_from_an_exit() {
    assert_eq!(run(&shell(&Desk::new(), "kill -PIPE $$; exit 141"), b"").0.end, End::Signaled(13));
}

#[test]
fn every_timed_out_process_is_reaped() {
    let desk = Desk::new();
    let sleeper = Command { timeout: Some(Duration::from_millis(5)), ..command(&desk, &["sleep", "600"]) };
    for _ in 0..30 {
        let conversation = sleeper.converse().unwrap();
        let id = conversation.id();
        assert_eq!(conversation.finish(&mut |_| {}).end, End::TimedOut);
        assert!(!fs::exists(format!("/proc/{id}")).unwrap());
    }
}

#[test]
fn term_comes_before_kill() {
    let desk = Desk::new();
    let stop = Stop::new().unwrap();
    let stubborn = shell(&desk, "trap 'echo term' TERM; echo ready; while :; do sleep 0.01; done");
    let stubborn = Command { stops: vec![stop.clone()], grace: Duration::from_secs(2), ..stubborn };
    let mut conversation = stubborn.converse().unwrap();
    assert_eq!(lines(&mut conversation), "ready\n");
    std::thread::spawn(move || stop.trigger());
    assert_eq!(lines(&mut conversation), "term\n");
    assert_eq!(conversation.finish(&mut |_| {}).end, End::Stopped);
}

#[test]
fn stopping_or_dropping_ends_descendants_that_left_the_group() {
    let desk = Desk::new();
    for stops in [true, false] {
        let mut conversation = shell(&desk, FAMILY).converse().unwrap();
        let family = lines(&mut conversation);
        assert_eq!(family.split(' ').filter(|pid| is_alive(pid)).count(), 5);
        if stops {
            conversation.stop();
            assert_eq!(conversation.finish(&mut |_| {}).end, End::Stopped);
        } else {
            drop(conversation);
        }
        assert!(!family.split(' ').any(is_alive), "{family}");
    }
}

#[test]
fn what_a_leader_leaves_behind_is_ended() {
    let desk = Desk::new();
    for script in ["sleep 600 & echo $!", "sleep 600 >&- 2>&- & echo $!", "setsid sleep 600 & echo $!"] {
        let (finished, pid, _) = run(&shell(&desk, script), b"");
        assert_eq!((finished.end, finished.left_processes, is_alive(&pid)), (End::Exited(0), true, false), "{script}");
    }
}

/// The runner here is a second copy of this test.
#[test]
fn no_process_outlives_a_killed_runner() {
    if let Some(folder) = std::env::var_os("PLAY_RUNNER_IN") {
        process::guard_with(env!("CARGO_BIN_EXE_nightdesk").into());
        let family = Command::new(["bash", "-c", FAMILY], folder, Environment::inherit([""; 0]));
        let mut conversation = family.converse().unwrap();
        eprint!("{}", lines(&mut conversation));
        conversation.finish(&mut |_| {});
        return;
    }
    let desk = Desk::new();
    let mut runner = std::process::Command::new(std::env::current_exe().unwrap());
    runner.args(["--nocapture", "no_process_outlives_a_killed_runner"]).env("PLAY_RUNNER_IN", desk.path(""));
    let mut runner = runner.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let family = BufReader::new(runner.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(family.split(' ').filter(|pid| is_alive(pid)).count(), 5, "{family}");
    runner.kill().unwrap();
    runner.wait().unwrap();
    let give_up = Instant::now() + Duration::from_mins(1);
    while family.split(' ').any(is_alive) {
        assert!(Instant::now() < give_up, "some of {family} still run");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_conversation_hands_out_whole_lines() {
    let desk = Desk::new();
    let script = "read a; printf \"$a-\"; read b; echo $b; read c; head -c 17000000 /dev/zero; echo; cat; printf last";
    let mut conversation = shell(&desk, script).converse().unwrap();
    conversation.send(b"1\n");
    assert_eq!(conversation.receive(Some(Instant::now() + Duration::from_millis(30)), &mut |_| {}), Heard::Nothing);
    conversation.send(b"2\n");
    assert_eq!(lines(&mut conversation), "1-2\n");
    conversation.send(b"3\n4\n");
    assert_eq!(conversation.receive(None, &mut |_| {}), Heard::TooLong);
    assert_eq!(lines(&mut conversation), "4\n");
    conversation.close_stdin();
    assert_eq!(lines(&mut conversation), "last\n");
    assert_eq!(conversation.receive(None, &mut |_| {}), Heard::Closed);
    assert!(conversation.finish(&mut |_| {}).end.is_success());
}

#[test]
fn a_secret_in_two_writes_reaches_neither_the_log_nor_the_message() {
    let desk = Desk::new();
    let mut bot = shell(&desk, "printf 'bad login hunt' >&2; read go; echo er2 >&2; echo $PASSWORD");
    bot.environment.set("PASSWORD", "hunter2");
    bot.mask = Mask::new(["hunter2"]);
    let mut conversation = bot.converse().unwrap();
    let mut log = Vec::<u8>::new();
    while log.is_empty() {
        conversation.receive(Some(Instant::now() + Duration::from_millis(10)), &mut |bytes| log.extend(bytes));
    }
    let finished = conversation.finish(&mut |bytes| log.extend(bytes));
    assert_eq!(log, b"bad login ***\n***\n");
    assert_eq!(finished.last_line(), Some("bad login ***"));
}

#[test]
fn a_mask_knows_the_spellings_of_a_secret() {
    let mask = Mask::new(["pä\"ss w", "{\n  first line\n  second line\n}\n", ""]);
    assert_eq!(mask.hide(r#"pä"ss w, pä\"ss w, p\u00e4\"ss w, p%C3%A4%22ss%20w"#), "***, ***, ***, ***");
    assert_eq!(mask.hide(r"{ second line } {\n  first line\n  second line\n}"), "{ *** } ***");
    let mut json = serde_json::json!({"a": ["x first line"]});
    mask.hide_in_json(&mut json);
    assert_eq!(json.to_string(), r#"{"a":["x ***"]}"#);
}

#[test]
fn masking_does_not_depend_on_how_a_stream_is_cut() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..3000 {
        let mut word = |length| (0..random.usize(length)).map(|_| random.char('a'..='c')).collect::<String>();
        let (secrets, text) = ([word(2..6), word(1..4)], word(0..40));
        let mask = Mask::new(&secrets);
        let (mut stream, mut shown) = (mask.stream(), Vec::new());
        for piece in text.as_bytes().chunks(random.usize(1..7)) {
            shown.extend(stream.push(piece));
        }
        shown.extend(stream.finish());
        let shown = String::from_utf8(shown).unwrap();
        assert_eq!(shown, mask.hide(&text), "{secrets:?} in {text}");
        assert!(!secrets.iter().any(|secret| shown.contains(secret)));
    }
}

#[test]
fn withheld_variables_reach_only_a_process_that_is_given_them() {
    let desk = Desk::new();
    let script = "echo ${CARGO_PKG_NAME-unset}";
    let mut bot = Command { environment: Environment::inherit(["CARGO_PKG_NAME"]), ..shell(&desk, script) };
    assert_eq!(run(&bot, b"").1, "unset\n");
    bot.environment.set("CARGO_PKG_NAME", process::secret_from_env("CARGO_PKG_NAME").unwrap());
    assert_eq!(run(&bot, b"").1, "nightdesk\n");
}

#[test]
fn a_secret_file_loses_only_what_an_editor_added() {
    let desk = Desk::new();
    desk.write("password", "\u{feff} two words\r\n");
    assert_eq!(process::secret_from_file(&desk.path("password")).unwrap(), " two words");
    assert!(process::secret_from_file(&desk.path("gone")).unwrap_err().to_string().contains("`fromFile`"));
}

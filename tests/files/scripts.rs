//! Pre and post scripts.

use serde_json::json;

use super::{EVENTS, TYPED, desk};

#[test]
fn a_pre_script_rewrites_a_copy_and_the_original_is_archived() {
    let desk = desk("preScript: {script: 'command::/bin/sh,pre', args: [old, new]}", "");
    desk.write(
        "manifests/pre",
        "mv \"$1\" \"$1.bak\"; sed \"s/$2/$3/\" \"$1.bak\" > \"$1\"; echo \"did ${1##*/}\"; echo oh >&2",
    );
    desk.deliver("a b.csv", "id\nold\n").once().ok().says("load 1, pre script: did a b.csv").says("pre script: oh");
    assert_eq!((desk.ids(), desk.files_in("in")), (json!(["new"]), vec!["done/a b.csv".into()]));
    assert_eq!(desk.read("manifests/in/done/a b.csv"), "id\nold\n");
}

#[test]
fn a_pre_script_skips_or_fails_its_file() {
    let desk = desk("preScript: {script: pre.sh, args: ['%ScriptStatusFile%']}\npostScript: {script: post.sh}", "");
    let script =
        r#"case "$1" in *a.csv) echo "Skip the input file" > "$2";; *b.csv) echo no >&2; exit 4;; *) rm "$1";; esac"#;
    desk.write("manifests/pre.sh", script).write("manifests/post.sh", r#"echo "${1##*/} $2" >> post.log"#);
    desk.deliver("a.csv", "id\n1\n").deliver("b.csv", "id\n2\n").deliver("c.csv", "id\n3\n");
    desk.once().exits(3).prints("the pre script exited with code 4: no").prints("the pre script left no file");
    assert_eq!(desk.column("loads list", "/state"), json!(["SKIPPED", "FAILED", "FAILED"]));
    assert_eq!(desk.read("manifests/post.log"), "b.csv FAILURE\nc.csv FAILURE\n");
    desk.write("manifests/pre.sh", "");
    for load in 1..=3 {
        desk.run(&format!("loads retry {load}")).ok();
    }
    desk.once().ok();
    assert_eq!(desk.files_in("in"), ["done/a.csv", "done/b.csv", "done/c.csv"]);
    assert_eq!(desk.ids(), json!(["1", "2", "3"]));
}

#[test]
fn a_pre_script_is_ended_at_its_timeout() {
    let desk = desk("preScript: {script: pre.sh, timeout: 50ms}", "");
    desk.write("manifests/pre.sh", "exec sleep 600").deliver("a.csv", "id\n1\n");
    desk.once().exits(3).prints("the pre script ran past its `timeout`");
}

#[test]
fn a_file_waits_for_a_pre_script_that_cannot_be_started() {
    let desk = desk("preScript: {script: 'command::./shell,pre'}", "");
    desk.write("manifests/pre", "").deliver("a.csv", "id\n1\n").once().exits(1).prints("the pre script: cannot start");
    desk.write_executable("manifests/shell", "#!/bin/sh\n").once().ok();
    assert_eq!(desk.ids(), json!(["1"]));
}

#[test]
fn a_post_script_gets_the_file_its_arguments_and_the_status() {
    for mode in ["MOVE", "DELETE", "LEAVE"] {
        let desk = desk(&format!("postProcessing: {mode}\npostScript: {{script: post, args: [x y]}}"), TYPED);
        desk.write_executable("manifests/post", "#!/bin/sh\necho \"$(head -n 1 \"$1\")|$2|$3\" >> post.log");
        desk.deliver("a.csv", "id\n1\n").deliver("b.csv", "number\n2\n").once().exits(3);
        assert_eq!(desk.read("manifests/post.log"), "id|x y|SUCCESS\nnumber|x y|FAILURE\n", "{mode}");
    }
}

#[test]
fn a_post_scripts_failure_raises_an_event_without_secrets_and_undoes_nothing() {
    let secret = "---\nkind: Credential\nname: bank\nsecrets: {password: {fromFile: password}}";
    let desk = desk("postScript: {script: post.sh}", &format!("{secret}\n{EVENTS}"));
    desk.write("manifests/password", "hunter2").write("manifests/post.sh", "cat password >&2; exit 1");
    let run = desk.deliver("a.csv", "id\n1\n").once().exits(3).prints("the post script exited with code 1");
    assert_eq!((desk.ids(), desk.event_types()), (json!(["1"]), json!(["SCRIPT_FAILED"])));
    assert_eq!(desk.files_in("in"), ["done/a.csv"]);
    assert!(!format!("{run:?}{:?}", desk.rows("items list events")).contains("hunter2"));
}

#[test]
fn a_rejects_file_does_not_go_through_the_pre_script_again() {
    let desk = desk("preScript: {script: pre.sh}", TYPED);
    desk.write("manifests/pre.sh", r#"sed '$d' "$1" > "$1.new"; mv "$1.new" "$1""#);
    desk.deliver("a.csv", "id,amount\n1,1\n2,x\nend\n").once().exits(3);
    desk.deliver("a.rejected-1.csv", desk.read("manifests/in/error/a.rejected-1.csv").replace('x', "2"));
    desk.deliver("b.rejected-1.csv", "id,amount\n3,3\nend\n").once().ok();
    assert_eq!(desk.ids(), json!(["1", "2", "3"]));
}

#[test]
fn the_same_file_is_a_duplicate_whatever_the_pre_script_makes_of_it() {
    let desk = desk("preScript: {script: pre.sh}\nduplicateFiles: SKIP", "");
    desk.write("manifests/pre.sh", r#"echo "load $NIGHTDESK_LOAD_ID" >> "$1""#);
    desk.deliver("a.csv", "id\n1\n").deliver("b.csv", "id\n1\n").deliver("c.csv", "id\n2\n").once().ok();
    assert_eq!(desk.column("loads list", "/state"), json!(["LOADED", "SKIPPED", "LOADED"]));
}

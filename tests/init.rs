//! `nightdesk init`, as a new user meets it.

use std::process::Command;

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::{Value, json};

use crate::support::{Desk, Outcome};

/// Makes a workspace from a sample, runs it unedited, and gives the values of its items.
#[track_caller]
fn run_through(name: &str, sample: impl AsRef<[u8]>, flags: &str) -> (Desk, Value) {
    let desk = Desk::new();
    desk.write(name, sample).run(&format!("init --from {name} {flags}")).ok().says("nightdesk run --once manifests");
    desk.run("validate --strict").ok();
    desk.run("test").ok().says("2 tests passed");
    desk.run("run --once manifests").ok();
    let values = desk.column("items list pay --state DONE", "/values");
    (desk, values)
}

fn git(desk: &Desk, line: &str) -> Outcome {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(line.split(' '));
    Outcome::of(git.current_dir(desk.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null"))
}

#[test]
fn a_european_file_with_titles_above_it() {
    let sample = "\u{feff}Offene Posten;;;;\r\nStand:;04.01.2027;;;\r\n\r\nBeleg Nr.;Kunde;Betrag;Fällig;Menge\r\n\
                  000731;Müller, Söhne;1.249,90;25.01.2027;3\r\n000732;Weiß;-86,00;03.02.2027;12\r\n";
    let (desk, values) = run_through("pay-2027.csv", sample, "");
    assert_eq!(
        values[0],
        json!({"belegNr": "000731", "Kunde": "Müller, Söhne", "Betrag": "1249.90", "Fällig": "2027-01-25", "Menge": 3})
    );
    assert_eq!(values[1]["Fällig"], "2027-02-03");
    let manifests = desk.read("manifests/pay.yaml");
    for written in [r#"delimiter: ";""#, r#"decimalMark: ",""#, r#"pattern: "%d.%m.%Y""#, "# This looks like a key"] {
        assert!(manifests.contains(written), "no {written} in {manifests}");
    }
    assert_eq!(desk.read("inbox/done/pay-2027.csv"), sample);
}

#[test]
fn an_american_file() {
    let sample = "Zip,Card,Amount,Due,Sent,Paid\n10115,4111111111111111,\"1,249.90\",03/01/2027,1/25/2027 2:30 PM,yes\n\
                  94105,5500000000000004,(86.00),01/25/2027,1/26/2027 9:05 AM,no\n";
    let expected = json!({
        "Zip": "10115", "Card": "4111111111111111", "Amount": "1249.90", "Due": "2027-03-01",
        "Sent": "2027-01-25T14:30:00", "Paid": true,
    });
    let (_, values) = run_through("pay.csv", sample, "");
    assert_eq!((&values[0], &values[1]["Amount"]), (&expected, &json!("-86.00")));
}

#[test]
fn a_workbook() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write(0, 0, "Payments").unwrap().write_row(2, 0, ["Account", "Amount", "Due", "Weight"]).unwrap();
    for (row, amount) in [(3, 1249.9), (4, 20.0)] {
        let due = ExcelDateTime::from_ymd(2027, 3, 1).unwrap();
        sheet.write(row, 0, "007").unwrap().write(row, 3, 1.249).unwrap();
        sheet.write_with_format(row, 1, amount, &Format::new().set_num_format("#,##0.00")).unwrap();
        sheet.write_with_format(row, 2, &due, &Format::new().set_num_format("dd/mm/yyyy")).unwrap();
    }
    book.add_worksheet().write(0, 0, "Notes").unwrap();
    let (_, values) = run_through("pay.xlsx", book.save_to_buffer().unwrap(), "");
    assert_eq!(values[0], json!({"Account": "007", "Amount": "1249.90", "Due": "2027-03-01", "Weight": "1.249"}));
}

#[test]
fn what_the_sample_does_not_settle_stays_text() {
    let (desk, values) = run_through("pay.tsv", "due\tamount\tcountry\tdate\n03/01/2027\t1,249\tNO\t46431\n", "");
    assert_eq!(values, json!([{"due": "03/01/2027", "amount": "1,249", "country": "NO", "date": "46431"}]));
    let manifests = desk.read("manifests/pay.yaml");
    assert!(manifests.contains("`pattern: \"%d/%m/%Y\"` if the day comes first") && manifests.contains("`decimalMark"));
}

#[test]
fn the_last_row_of_a_long_sample_counts() {
    let desk = Desk::new();
    let sample = format!("due|size\n{}01/25/2027|007\n", "03/01/2027|12\n".repeat(30_000));
    desk.write("pay.csv", sample).run("init --from pay.csv").ok();
    let manifests = desk.read("manifests/pay.yaml");
    assert!(manifests.contains("%m/%d/%Y") && manifests.contains("{name: size, type: TEXT}"), "{manifests}");
}

#[test]
fn awkward_and_repeated_titles() {
    let sample = "a: b,#,\"two\nlines\",null,Note,Note,,@pool@,a b\nq,r,s,t,u,v,w,x,y\n";
    let expected = json!({
        "aB": "q", "column2": "r", "twoLines": "s", "null": "t", "Note": "u", "Note_2": "v", "column7": "w",
        "pool": "x", "aB2": "y",
    });
    assert_eq!(run_through("pay.csv", sample, "").1[0], expected);
}

#[test]
fn a_row_of_units_does_not_turn_numbers_into_text() {
    let desk = Desk::new();
    desk.write("pay.csv", "id,amount,count\n,EUR,pieces\nA,12.50,1\nB,3.00,2\n");
    desk.run("init --from pay.csv").ok().says("1 record of the sample will be rejected");
    desk.run("run --once manifests").exits(3);
    assert_eq!(desk.column("items list pay", "/values/count"), json!([1, 2]));
}

#[test]
fn a_file_without_titles_loses_no_row() {
    let (_, values) = run_through("pay.csv", "A,12.50\nB,3.00\n", "");
    assert_eq!(values, json!([{"column1": "A", "column2": "12.50"}, {"column1": "B", "column2": "3.00"}]));
}

#[test]
fn an_encoding_is_marked_or_named_and_never_guessed() {
    let utf16: Vec<_> = "\u{feff}Straße\tOrt\nWeg\tKöln\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = json!([{"Straße": "Weg", "Ort": "Köln"}]);
    assert_eq!(run_through("pay.txt", utf16, "").1, expected);

    let (desk, ansi) = (Desk::new(), b"Stra\xdfe;Ort\nWeg;K\xf6ln\n");
    desk.write("pay.csv", ansi).run("init new --from pay.csv").exits(1).says("--encoding");
    assert!(!desk.path("new").exists());
    assert_eq!(run_through("pay.csv", ansi, "--encoding windows-1252").1, expected);
}

#[test]
fn nothing_is_written_when_a_file_is_in_the_way() {
    let desk = Desk::new();
    desk.write("new/manifests/bot.py", "mine").write("new/inbox", "mine");
    desk.run("init new").exits(1).says("`new/manifests/bot.py` and `new/inbox` are in the way");
    assert_eq!(desk.read("new/manifests/bot.py"), "mine");
    assert_eq!(std::fs::read_dir(desk.path("new")).unwrap().count(), 2);
}

#[test]
#[ignore = "needs git; scripts/test runs it"]
fn a_clone_passes_and_holds_none_of_the_data() {
    for own_ignore in [None, Some("*.log\n")] {
        let desk = Desk::on_sqlite();
        own_ignore.map(|text| desk.write(".gitignore", text));
        git(&desk, "init").ok();
        desk.run("init").ok();
        desk.run("run --once manifests").ok();
        assert!(own_ignore.is_none_or(|text| desk.read(".gitignore") == text));
        for line in ["add .", "commit -m start", "clone . clone"] {
            git(&desk, line).ok();
        }
        git(&desk, "grep Northwind").exits(1);
        for args in [&["validate", "--strict"][..], &["test"]] {
            Outcome::of(desk.command(args).current_dir(desk.path("clone"))).ok();
        }
    }
}

"""Drives Chromium through an operator's morning. Its arguments are a sign-in link, a VIEWER's token and an OPERATOR's."""

import faulthandler
import json
import shutil
import sys
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

LINK, VIEWER, OPERATOR = sys.argv[1:]
BASE = "http://" + urlsplit(LINK).netloc
POOL = BASE + "/datapools/invoices"
MARKUP = "<img src=x onerror=alert(1)>"
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

faulthandler.dump_traceback_later(300, exit=True)
faults = []
expect.set_options(timeout=30_000)


def open_page(browser, **options):
    """A page of a fresh profile, on which any error, dialog or request to another host is a fault."""
    page = browser.new_context(**options).new_page()
    # Chromium reports every CSP violation here. It also reports a refused form's status, which is no fault.
    page.on("console", lambda said: said.type == "error" and not is_refusal(said) and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append("a dialog opened"), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(BASE + "/") or faults.append(request.url))
    return page


def is_refusal(said):
    return said.location["url"] == POOL + "/add" and ("status of 400" in said.text or "status of 403" in said.text)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name, exact=True).first.click()


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def sign_in(page, token):
    page.goto(POOL)
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")
    expect(page).to_have_url(POOL)


def call_api(route, body):
    request = urllib.request.Request(BASE + route, json.dumps(body).encode(), {"Authorization": "Bearer " + OPERATOR})
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def add_elsewhere(invoice):
    call_api("/api/v1/datapools/invoices/items", [{"values": {"invoice": invoice, "amount": "1"}}])


def arrive_by_the_link(page):
    # A click on a page of another origin, as in a chat.
    page.set_content(f'<a href="{LINK}">console</a>')
    page.get_by_role("link").click()
    press(page, "Open the console")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    assert page.evaluate("document.cookie") == ""
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    page.locator(".graph").get_by_role("link", name="invoices, datapool").click()
    expect(page.get_by_text("No items yet")).to_be_visible()


def add_an_entry(page):
    follow(page, "Add entry")
    page.get_by_label("invoice").fill("A-1")
    page.get_by_label("amount").fill("twelve")
    page.get_by_label("supplier").fill(MARKUP)
    page.get_by_label("due").fill("2027-02-01")
    press(page, "Extra field")
    page.get_by_label("Name", exact=True).fill("note")
    page.get_by_label("Value", exact=True).fill("by hand")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("twelve")
    expect(page.get_by_label("supplier")).to_have_value(MARKUP)
    page.get_by_label("amount").fill("12.50")
    press(page, "Add entry")
    expect(page.get_by_role("status")).to_have_text("Added item 1.")
    expect(row(page, "A-1")).to_contain_text(MARKUP)


def import_a_file(page):
    follow(page, "Import CSV")
    with page.expect_download() as example:
        follow(page, "Download an example")
    header = Path(example.value.path()).read_text().splitlines()[0]
    Path("<b>march.csv").write_text(header + "\nA-2,20.00,Acme,\nA-3,<b>much</b>,Acme,\nA-4,40.00,Nobody,\n")
    page.get_by_label("File").set_input_files("<b>march.csv")
    press(page, "Import")
    expect(page.get_by_role("status")).to_have_text("Loaded 3 rows: 2 added, 1 rejected.")
    expect(page.get_by_role("region", name="Rejected rows")).to_contain_text("A-3,<b>much</b>,Acme,")
    expect(page.get_by_role("main")).to_contain_text("<b>march.csv")


def watch_the_bot(page):
    """The pool is activated in another tab, so this one changes only in place."""
    page.goto(POOL)
    page.evaluate("window.isSamePage = true")
    page.get_by_label("Select item 2").check()
    page.get_by_label("Search in values").fill("half typed")
    other = page.context.new_page()
    other.goto(POOL)
    press(other, "Activate")
    # Closing a tab while it navigates can hang, and Playwright puts no time limit on it.
    expect(other.get_by_role("button", name="Deactivate", exact=True)).to_be_visible()
    other.wait_for_load_state()
    other.close()
    expect(page.get_by_role("link", name="Done 2")).to_be_visible()
    expect(row(page, "A-4")).to_contain_text("no supplier <i>Nobody</i>")
    expect(row(page, "A-2")).to_contain_text("Done")
    expect(page.get_by_label("Select item 2")).to_be_checked()
    expect(page.get_by_text("1 selected")).to_be_visible()
    expect(page.get_by_label("Search in values")).to_have_value("half typed")
    expect(page.get_by_label("Search in values")).to_be_focused()
    assert page.evaluate("window.isSamePage")


def correct_and_restart(page):
    follow(page, "no supplier <i>Nobody</i>")
    expect(row(page, "A-")).to_have_count(1)
    follow(page, "3")
    expect(page.get_by_role("link", name="<b>march.csv, line 4")).to_be_visible()
    follow(page, "Correct and restart")
    page.get_by_label("supplier").fill("Acme")
    press(page, "Restart")
    expect(page.get_by_role("heading", level=1)).to_have_text("Item 4")
    expect(page.locator(".heading .badge")).to_have_text("Done")


def delete_a_pending_item(page):
    page.goto(POOL)
    press(page, "Deactivate")
    expect(page.get_by_role("status")).to_contain_text("Deactivated")
    add_elsewhere("B-1")
    page.get_by_label("Select item 5").check()
    # While a row is picked, none is pushed in above it.
    add_elsewhere("B-2")
    expect(page.get_by_role("link", name="Pending 2")).to_be_visible()
    expect(row(page, "B-2")).to_have_count(0)
    press(page, "Delete…")
    press(page, "Delete 1 item")
    expect(row(page, "B-2")).to_have_count(1)
    expect(row(page, "B-1")).to_have_count(0)


def read_an_error_while_more_come(page):
    call_api("/api/v2/error", {"taskId": 1, "message": "first", "stackTrace": MARKUP})
    page.goto(BASE + "/tasks/1")
    page.locator("summary").click()
    page.get_by_text(MARKUP).select_text()
    call_api("/api/v2/error", {"taskId": 1, "message": "second"})
    expect(page.get_by_text("second", exact=True)).to_be_visible()
    expect(page.get_by_text(MARKUP)).to_be_visible()
    assert page.evaluate("getSelection().toString()") == MARKUP


def rest_while_hidden(page):
    page.clock.install()
    page.goto(POOL)
    page.evaluate("""() => {
        Object.defineProperty(document, 'hidden', {configurable: true, get: () => window.isHidden});
        window.isHidden = true;
        document.dispatchEvent(new Event('visibilitychange'));
        const real = fetch;
        window.fetches = 0;
        window.fetch = (...all) => (window.fetches++, real(...all));
    }""")
    page.clock.run_for(60_000)
    assert page.evaluate("window.fetches") == 0
    with page.expect_request(POOL):
        page.evaluate("window.isHidden = false; document.dispatchEvent(new Event('visibilitychange'))")


def work_without_scripts(page):
    sign_in(page, OPERATOR)
    follow(page, "Add entry")
    page.get_by_label("invoice").fill("C-1")
    page.get_by_label("amount").fill("3")
    press(page, "Add entry")
    page.get_by_label("Select item 7").check()
    press(page, "Cancel…")
    press(page, "Cancel 1 item")
    expect(row(page, "C-1")).to_contain_text("Canceled")


def only_look(page):
    sign_in(page, VIEWER)
    for path in ["", "/datapools/invoices", "/items/3", "/items/6", "/loads/1", "/tasks/1", "/automations/post"]:
        page.goto(BASE + path)
        expect(
            page.locator("main form[method=post], main [type=checkbox], main a.button:not([download]):not(.concerns *)")
        ).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{path} is wider than a phone"
    page.goto(POOL + "/add")
    expect(page.get_by_role("alert")).to_contain_text("has the role VIEWER")
    press(page, "Sign out")
    page.goto(POOL)
    expect(page.get_by_label("Token")).to_be_visible()


with sync_playwright() as playwright:
    chromium = shutil.which("chromium") or sys.exit("`chromium` is not on PATH")
    browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
    operator = open_page(browser)
    for step in [
        arrive_by_the_link,
        add_an_entry,
        import_a_file,
        watch_the_bot,
        correct_and_restart,
        delete_a_pending_item,
        read_an_error_while_more_come,
        rest_while_hidden,
    ]:
        step(operator)
    work_without_scripts(open_page(browser, java_script_enabled=False))
    only_look(open_page(browser, viewport={"width": 375, "height": 700}, color_scheme="dark"))
    browser.close()
assert not faults, faults

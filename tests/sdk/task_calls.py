"""Makes every call that a task's own token may make, and checks what the SDK reads back."""

import pathlib

from botcity import maestro
from botcity.maestro import (
    AlertType,
    AutomationTaskFinishStatus,
    Column,
    DataPoolEntry,
    MessageType,
)

IS_LATEST = hasattr(maestro, "ErrorType")

sdk = maestro.BotMaestroSDK.from_sys_args()
run = sdk.get_execution()
assert run.parameters == {"region": "north", "batch": "7"}, run.parameters
task = sdk.get_task(run.task_id)
assert (task.id, task.state, task.interrupted) == (int(run.task_id), "RUNNING", False)

# Pools
pool = sdk.get_datapool("work")
assert pool.is_empty() and pool.next(run.task_id) is None
pool.deactivate()
assert not pool.is_active()
first = pool.create_entry(DataPoolEntry(priority=5, values={"amount": "2000", "gap": float("nan")}))
pool.create_entry(DataPoolEntry(values={"amount": 1}))
assert not pool.has_next()
pool.activate()
assert pool.summary()["countPending"] == 2

entry = pool.next(run.task_id)
assert (entry.entry_id, entry["amount"], entry.get_value("gap")) == (first.entry_id, 2000, None)
entry["gap"] = "filled"
entry.save()
assert pool.get_entry(entry.entry_id)["gap"] == "filled"
entry.report_done()
entry.report_error()
assert pool.get_entry(entry.entry_id).state == "DONE"

entry = pool.next(run.task_id)
if IS_LATEST:
    entry.report_error(maestro.ErrorType.BUSINESS, "too small")
    assert pool.get_entry(entry.entry_id).message == "too small"
    spare = [pool.create_entry(DataPoolEntry(values={"amount": amount})).entry_id for amount in (3, 4)]
    assert pool.cancel_entry(spare[0], "not needed").state == "CANCELED"
    pool.delete_entry(spare[1])
else:
    entry.report_error()

# Credentials
password = sdk.get_credential("erp", "password")
assert password == "pässword-of-the-erp"
sdk.create_credential("session", "cookie", "first-cookie")
sdk.create_credential("session", "spare", "spare-cookie")
if IS_LATEST:
    sdk.update_credential("session", "cookie", "second-cookie")
    sdk.remove_credential("session", "spare")
cookie = sdk.get_credential("session", "cookie")
assert cookie == ("second-cookie" if IS_LATEST else "first-cookie")
print("read", password, "and", cookie)

# Logs
sdk.new_log("steps", [Column(name="Step", label="step", width=50), Column(name="Took", label="took", width=50)])
sdk.new_log_entry("steps", {"step": "login"})
assert sdk.get_log("steps") == [{"Step": "login", "Took": ""}]

# Alerts, messages, artifacts and errors
sdk.alert(run.task_id, "Slow", "the ERP is slow", AlertType.WARN)
sdk.message(["ops@example.com"], [], "Done", "<b>ok</b>", MessageType.HTML)
pathlib.Path("report.csv").write_bytes(b"a,b\n")
pathlib.Path("screen.png").write_bytes(b"\x89PNG\0")
sdk.post_artifact(run.task_id, "report.csv", "report.csv")
try:
    raise ValueError(f"refused {password}")
except ValueError as error:
    sdk.error(run.task_id, error, screenshot="screen.png", attachments=["report.csv"], tags={"step": "login"})
[artifact] = sdk.list_artifacts()
assert sdk.get_artifact(artifact.id) == ("report.csv", b"a,b\n")

# Tasks
child = sdk.create_task("elsewhere", {"n": 1})
sdk.interrupt_task(child.id)
assert sdk.get_task(child.id).interrupted
counters = {"processed_items": 2, "failed_items": 1} if IS_LATEST else {}
sdk.finish_task(run.task_id, AutomationTaskFinishStatus.FAILED, "one was left", **counters)
assert sdk.get_task(run.task_id).finish_status == "FAILED"
print("all calls made")

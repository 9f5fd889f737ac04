"""Logs in as an operator, makes the calls that need one, and checks what the SDK reads back."""

import datetime
import pathlib
import sys

from botcity import maestro
from botcity.maestro import AutomationTaskFinishStatus, DataPool, DataPoolEntry

IS_LATEST = hasattr(maestro, "ErrorType")


def is_refused(call, *arguments):
    try:
        call(*arguments)
    except (ValueError, OSError):
        return True
    return False


server, token = sys.argv[1:]
sdk = maestro.BotMaestroSDK()
assert is_refused(sdk.login, server, "boss", "not the key")
sdk.login(server, "boss", token)

# Pools
settings = {"default_automation": "elsewhere", "consumption_policy": "LIFO", "max_auto_retry": 2}
if IS_LATEST:
    settings["schema"] = [maestro.SchemaField(label="n", type=maestro.FieldType.INTEGER, unique_id=True)]
sdk.create_datapool(DataPool(label="made here", **settings))
pool = sdk.get_datapool("made here")
pool.deactivate()
pool.activate()
assert {key: getattr(pool, key) for key in settings} == settings
for n in (1, 2):
    pool.create_entry(DataPoolEntry(values={"n": n}))
entry = pool.next(None)
assert entry["n"] == 2
entry.report_done()

sdk.create_datapool(DataPool(label="brief", default_automation="elsewhere"))._delete()
assert is_refused(sdk.get_datapool, "brief")

# Tasks
tomorrow = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=1)
order = {"priority": 7, "min_execution_date": tomorrow} if IS_LATEST else {}
task = sdk.create_task("elsewhere", {}, test=True, **order)
assert task.state == "START"
sdk.finish_task(task.id, AutomationTaskFinishStatus.PARTIALLY_COMPLETED, "by hand")
assert sdk.get_task(task.id).finish_status == "PARTIALLY_COMPLETED"
sdk.restart_task(task.id)
assert sdk.get_task(task.id).state == "START"

# Artifacts, more than a page of them
pathlib.Path("note.txt").write_text("hello")
for n in range(7):
    sdk.post_artifact(task.id, f"{n}.txt", "note.txt")
assert [artifact.name for artifact in sdk.list_artifacts()] == [f"{n}.txt" for n in reversed(range(7))]

# Logs and credentials
sdk.new_log_entry("never created", {"n": 1})
assert sdk.get_log("never created") == [{"n": 1}]
sdk.delete_log("never created")
assert is_refused(sdk.get_log, "never created")
sdk.create_credential("mail", "user", "desk")
assert is_refused(sdk.get_credential, "mail", "password")
sdk.logoff()
print("all calls made")

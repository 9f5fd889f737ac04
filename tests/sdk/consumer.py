"""The loop that most bots have: ask whether there is more, take one, report it."""

import pathlib
import time

from botcity.maestro import BotMaestroSDK

BotMaestroSDK.RAISE_NOT_CONNECTED = False

sdk = BotMaestroSDK.from_sys_args()
run = sdk.get_execution()
pool = sdk.get_datapool(label="work")


def wait_for_the_others():
    """In a race, nobody goes on until everyone holds an item."""
    pathlib.Path(f"racer.{run.task_id}").touch()
    while len(list(pathlib.Path().glob("racer.*"))) < run.parameters.get("racers", 1):
        time.sleep(0.01)


while pool.has_next():
    entry = pool.next(task_id=run.task_id)
    if entry is None:
        break
    wait_for_the_others()
    try:
        print("paid", int(entry["amount"]))
        entry.report_done()
    except ValueError:
        entry.report_error()

"""Plays a week on the test clock, and keeps killing both instances and examples/push.py. Its argument is the binary."""

import json
import os
import random
import socket
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.client import HTTPException
from pathlib import Path

BINARY = sys.argv[1]
WORKER = Path(__file__).parents[2] / "examples/push.py"
MONDAY = datetime(2040, 1, 2, tzinfo=UTC)
WEEK = "2040-W01"
KEY = "rehearsal"
PRINTED = Path("printed.ndjson")
chance = random.Random(1)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


PORTS = {name: free_port() for name in ("first", "second", "worker")}
os.environ |= {
    "WEEKBOARD_DATA_DIR": str(Path.cwd()),
    "WEEKBOARD_ADMIN_KEY": "admin",
    "WEEKBOARD_SERVER_KEY": KEY,
    "WEEKBOARD_URL": f"http://127.0.0.1:{PORTS['second']}",
    "WEEKBOARD_WEBHOOK_URL": f"http://127.0.0.1:{PORTS['worker']}/",
    "WEEKBOARD_WEBHOOK_SECRET": "whsec_" + "A" * 32,
    "PORT": str(PORTS["worker"]),
}
running = {}


def start(*names):
    for name in (name for name in names if name not in running):
        command = [BINARY, "serve", "--log", "error", "--listen", f"127.0.0.1:{PORTS[name]}"]
        with PRINTED.open("a") if name == "worker" else Path(os.devnull).open("w") as out, Path("log").open("a") as log:
            running[name] = subprocess.Popen(
                [sys.executable, WORKER] if name == "worker" else command, stdout=out, stderr=log
            )


def kill(*names):
    for process in [running.pop(name) for name in names if name in running]:
        assert process.poll() is None, Path("log").read_text()
        process.kill()
        process.wait()


def until(what, holds):
    deadline = time.monotonic() + 90
    while not (outcome := holds()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}\n{Path('log').read_text()[-3000:]}"
        time.sleep(0.05)
    return outcome


def call(method, path, body=None):
    def attempt():
        url = f"http://127.0.0.1:{PORTS[chance.choice(['first', 'second'])]}/v1/{path}"
        data = None if body is None else json.dumps(body).encode()
        try:
            with urllib.request.urlopen(
                urllib.request.Request(url, data, {"Authorization": "Bearer admin"}, method=method), timeout=30
            ) as response:
                return [json.loads(response.read() or "null")]
        except (OSError, HTTPException):
            return None

    return until(f"{method} {path} succeeds", attempt)[0]


def printed(since=0):
    """A kill may cut a line short. Its message then comes again."""
    lines = PRINTED.read_bytes()[since:].split(b"\n")[:-1]
    return [json.loads(line[line.rindex(b'{"id": ') :]) for line in lines]


def feed():
    items, after = [], ""
    while (page := call("GET", f"boards/weekly/notifications{after}"))["notifications"]:
        items, after = items + page["notifications"], f"?after={page['next']}"
    return items


def go_to(**after_monday):
    now = (MONDAY + timedelta(**after_monday)).isoformat()
    subprocess.run([BINARY, "clock", "advance", "--to", now], check=True, stdout=subprocess.DEVNULL)


def crash():
    """At any moment of the work that is under way, or just as the worker prints; and sometimes not all at once."""
    size, deadline = PRINTED.stat().st_size, time.monotonic() + 2 * chance.random()
    while PRINTED.stat().st_size == size and time.monotonic() < deadline:
        time.sleep(0.001)
    kill(*chance.choice([["worker", "first", "second"], ["worker", "first", "second"], ["worker"], ["second"]]))
    start(*PORTS)


def play(players, hour):
    go_to(hours=hour)
    lessons = [{"event_id": str(hour), "user_id": user, "amount": chance.randint(1, 60)} for user in players]
    call("POST", "events", chance.sample(lessons, len(lessons) * 2 // 3))


def await_feed():
    """Returns the ids that it holds, once each has been printed."""

    def has_all():
        ids = {item["id"] for item in feed()}
        return ids <= {message["id"] for message in printed()} and ids

    return until("every item is printed", has_all)


def await_list(key):
    players = {row["user_id"] for row in call("GET", f"boards/weekly/standings.json?period={WEEK}")}

    def told():
        return {message["to"] for message in printed() if message["id"].startswith(f"weekly/{WEEK}/{key}/")}

    until(f"everyone is told of {key}", lambda: told() == players)


def erase_with_items_unread(players, hour):
    """Returns who, and how much had been printed by then."""
    kill("worker")
    known = {item["id"] for item in feed()}
    play(players, hour)
    unread = until("there are news", lambda: [item for item in feed() if item["id"] not in known and item["passed_by"]])
    user = unread[0]["passed_by"][0]["user_id"]
    call("DELETE", f"users/{user}")
    players.remove(user)
    printed_by_then = PRINTED.stat().st_size
    start("worker")
    return user, printed_by_then


def rehearse():
    subprocess.run([BINARY, "clock", "enable"], check=True, stdout=subprocess.DEVNULL)
    go_to(minutes=30)
    start(*PORTS)
    leagues = [{"name": "bronze", "promote": 7}, {"name": "silver", "promote": 7, "demote": 5}, {"name": "gold"}]
    settings = {"groups_per_wave": 1, "leagues": leagues, "close_after": 600}
    call("PUT", "boards/weekly", settings | {"notify_every": 60, "remind_before": [10_800]})
    players = [f"player-{number:03}" for number in range(600)]
    call("POST", "profiles", [{"user_id": user, "profile": {"name": user}} for user in players])
    call("POST", "boards/weekly/placements", [{"user_id": user, "league": "silver"} for user in players[::2]])

    erased, held = {}, set()
    for day in range(7):
        for hour in (1, 7, 13):
            play(players, 24 * day + hour)
            crash()
        erased.update([erase_with_items_unread(players, 24 * day + 19)])
        held |= await_feed()
    for key, moment in [("10800", {"hours": 165}), ("closed", {"hours": 168, "minutes": 10})]:
        go_to(**moment)
        crash()
        await_list(key)
    held |= await_feed()

    for user, since in erased.items():
        assert not [message for message in printed(since) if user in json.dumps(message)], f"{user} was erased"
    texts = " ".join(message["text"] for message in printed())
    for words in ["just passed you", "in the demotion zone", "3 hours left", "XP to promotion", "You go up from"]:
        assert words in texts, f"no message says {words!r}"
    repeats = sum(count - 1 for count in Counter(message["id"] for message in printed()).values())
    print(f"The worker printed all {len(held)} items, none about the {len(erased)} erased; {repeats} came again.")


with ExitStack() as stack:
    # The private PostgreSQL runs for as long as this session is open.
    stack.enter_context(subprocess.Popen([BINARY, "psql", "-Xq"], stdin=subprocess.PIPE))
    stack.callback(lambda: [process.kill() for process in running.values()])
    rehearse()

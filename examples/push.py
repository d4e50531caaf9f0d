"""Turns Weekboard's feed, its reminders and its closes into push messages, and prints one a line.

docs/notifications.md shows how to run it.
"""

import json
import math
import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from http import HTTPStatus
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from standardwebhooks import Webhook, WebhookVerificationError

MAX_BODY_BYTES = 64 * 1024
TIMEOUT_SECONDS = 30
REST_SECONDS = 1

BOARD = os.environ.get("BOARD", "weekly")
WEEKBOARD_URL = os.environ.get("WEEKBOARD_URL", "http://127.0.0.1:8080")
SERVER_KEY = os.environ["WEEKBOARD_SERVER_KEY"]
WEBHOOK = Webhook(os.environ["WEEKBOARD_WEBHOOK_SECRET"])

# It holds no user's id, so an erasure has nothing to remove here.
SCHEMA = """
CREATE TABLE IF NOT EXISTS cursors (board TEXT PRIMARY KEY, cursor TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS webhooks (key TEXT PRIMARY KEY, message TEXT NOT NULL, is_done INTEGER NOT NULL DEFAULT 0);
"""
NEW_OUTCOMES = {
    ("stays", "promoted"): "You are in the promotion zone.",
    ("demoted", "promoted"): "You are in the promotion zone.",
    ("promoted", "stays"): "You have dropped out of the promotion zone.",
    ("demoted", "stays"): "You are out of the demotion zone.",
    ("promoted", "demoted"): "You are in the demotion zone.",
    ("stays", "demoted"): "You are in the demotion zone.",
}
RESULTS = {"promoted": "You go up from", "stays": "You stay in", "demoted": "You go down from"}

Json = dict[str, Any]


def push(message_id: str, user_id: str, text: str) -> None:
    """Stands for the call to your push service. After a crash a message may come again, under the same id."""
    print(json.dumps({"id": message_id, "to": user_id, "text": text}), flush=True)


def overtaking(item: Json) -> str:
    sentences = []
    if item["passed_by"]:
        name = item["passed_by"][0].get("profile", {}).get("name", "Somebody")
        others = " and others" if len(item["passed_by"]) > 1 else ""
        sentences.append(f"{name}{others} just passed you.")
    sentences.append(NEW_OUTCOMES.get((item.get("outcome_before", ""), item.get("outcome", "")), ""))
    return " ".join(sentences).strip()


def reminder(row: Json, seconds_left: float) -> str:
    count, unit = (round(seconds_left / 3600), "hour") if seconds_left >= 3000 else (round(seconds_left / 60), "minute")
    left = f"{count} {unit}{'' if count == 1 else 's'} left"

    def points_to(line: str) -> int:
        return int(max(1, math.ceil(row[line] - row["points"])))

    if row.get("outcome") == "demoted" and row["stay_points"] is not None:
        return f"{left}, and {points_to('stay_points')} XP to leave the demotion zone."
    if row.get("outcome") == "stays" and row["promote_points"] is not None:
        return f"{left}, and {points_to('promote_points')} XP to promotion."
    return f"{left}, and you are number {row['rank']}."


def result(row: Json) -> str:
    league = f" {RESULTS[row['outcome']]} {row['league']}." if row.get("league") else ""
    return f"You finished number {row['rank']}.{league}"


def get(route: str, **query: str) -> Iterator[Json]:
    """Each line of the answer. It raises if the answer is cut short, which iterating over the response would not."""
    url = f"{WEEKBOARD_URL}/v1/boards/{BOARD}/{route}?{urlencode(query)}"
    with urlopen(Request(url, headers={"Authorization": f"Bearer {SERVER_KEY}"}), timeout=TIMEOUT_SECONDS) as response:
        return map(json.loads, response.read().splitlines())


def follow_feed(db: sqlite3.Connection) -> bool:
    """Sends one page and then stores its cursor, so that a crash misses nothing. Returns whether there may be more."""
    stored = db.execute("SELECT cursor FROM cursors WHERE board = ?", [BOARD]).fetchone()
    try:
        [page] = get("notifications", **({"after": stored[0]} if stored else {}))
    except HTTPError as error:
        if error.code != HTTPStatus.GONE:
            raise
        print("Items were missed for over three days; going on at the oldest.", file=sys.stderr)
        db.execute("DELETE FROM cursors WHERE board = ?", [BOARD])
        return True
    for item in page["notifications"]:
        push(item["id"], item["user_id"], overtaking(item))
    db.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?)", [BOARD, page["next"]])
    return bool(stored != (page["next"],))


def announce(key: str, message: Json) -> None:
    period = message["data"]["period"]
    if message["type"] == "period.closed":
        for row in get("standings", period=period["label"], final="true"):
            push(f"{key}/{row['user_id']}", row["user_id"], result(row))
        return
    left = datetime.fromisoformat(period["ends_at"]) - datetime.fromisoformat(message["timestamp"])
    for row in get("standings", period="current", lines="true"):
        # If the period has ended meanwhile, it is too late to remind anyone.
        if row["period"] == period["label"]:
            push(f"{key}/{row['user_id']}", row["user_id"], reminder(row, left.total_seconds()))


def announce_waiting(db: sqlite3.Connection) -> None:
    for key, message in db.execute("SELECT key, message FROM webhooks WHERE NOT is_done ORDER BY rowid").fetchall():
        try:
            announce(key, json.loads(message))
        except HTTPError as error:
            if error.code != HTTPStatus.GONE:
                raise
        db.execute("UPDATE webhooks SET is_done = 1 WHERE key = ?", [key])


def connect() -> sqlite3.Connection:
    return sqlite3.connect("push.db", isolation_level=None)


class Handler(BaseHTTPRequestHandler):
    """Stores a webhook and answers at once, since telling every player may take longer than Weekboard waits."""

    timeout = TIMEOUT_SECONDS

    def do_POST(self) -> None:
        self.send_response(self.receive())
        self.end_headers()

    def receive(self) -> HTTPStatus:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            return HTTPStatus.BAD_REQUEST
        try:
            message = WEBHOOK.verify(self.rfile.read(int(length)), dict(self.headers))
        except WebhookVerificationError:
            return HTTPStatus.UNAUTHORIZED
        data = message["data"]
        if message["type"] in ("period.ending", "period.closed") and data["board"] == BOARD:
            # Not the webhook's id: a reopening or a failover sends another, and players are told once.
            key = f"{BOARD}/{data['period']['label']}/{data.get('seconds_before', 'closed')}"
            with closing(connect()) as db:
                db.execute("INSERT OR IGNORE INTO webhooks (key, message) VALUES (?, ?)", [key, json.dumps(message)])
        return HTTPStatus.NO_CONTENT


def main() -> None:
    db = connect()
    db.executescript(SCHEMA)
    receiver = HTTPServer(("127.0.0.1", int(os.environ.get("PORT", "9000"))), Handler)
    Thread(target=receiver.serve_forever, daemon=True).start()
    while True:
        try:
            has_more = follow_feed(db)
            announce_waiting(db)
        except (OSError, HTTPException) as error:
            print(f"Weekboard did not answer as it should: {error}", file=sys.stderr)
            has_more = False
        time.sleep(0 if has_more else REST_SECONDS)


if __name__ == "__main__":
    main()

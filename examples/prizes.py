"""Receives Weekboard's webhook and pays the top three of every group, once.

docs/prizes.md shows how to run it.
"""

import json
import os
import sqlite3
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from standardwebhooks import Webhook, WebhookVerificationError

COINS_BY_RANK = {1: 100, 2: 50, 3: 25}
MAX_BODY_BYTES = 64 * 1024
TIMEOUT_SECONDS = 10

WEEKBOARD_URL = os.environ.get("WEEKBOARD_URL", "http://127.0.0.1:8080")
SERVER_KEY = os.environ["WEEKBOARD_SERVER_KEY"]
WEBHOOK = Webhook(os.environ["WEEKBOARD_WEBHOOK_SECRET"])

SCHEMA = """
CREATE TABLE IF NOT EXISTS paid_periods (
    board TEXT, period TEXT, closed_at TEXT,
    PRIMARY KEY (board, period)
);
CREATE TABLE IF NOT EXISTS payouts (
    board TEXT, period TEXT, user_id TEXT, rank INTEGER, coins INTEGER,
    PRIMARY KEY (board, period, user_id)
);
"""


def winners(board: str, period: str) -> list[tuple[str, int]]:
    """Fetch each winner's id and rank."""
    query = urlencode(
        {
            "period": period,
            "final": "true",
            "max_rank": max(COINS_BY_RANK),
            "min_points": 1,
        }
    )
    request = Request(
        f"{WEEKBOARD_URL}/v1/boards/{board}/standings?{query}",
        headers={"Authorization": f"Bearer {SERVER_KEY}"},
    )
    with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        # read() raises if the list is cut short; iterating over lines may not.
        rows = [json.loads(line) for line in response.read().splitlines()]
    return [(row["user_id"], row["rank"]) for row in rows]


def pay(board: str, period: str, closed_at: str) -> str:
    """Pay a period in one transaction, unless it was paid before. Say what happened."""
    with closing(sqlite3.connect("prizes.db")) as db, db:
        db.executescript(SCHEMA)
        close = [board, period, closed_at]
        if db.execute("INSERT OR IGNORE INTO paid_periods VALUES (?, ?, ?)", close).rowcount == 0:
            same = "SELECT 1 FROM paid_periods WHERE (board, period, closed_at) = (?, ?, ?)"
            if db.execute(same, close).fetchone():
                return "already paid"
            return "paid for another close; compare the payouts with the final list"
        db.executemany(
            "INSERT INTO payouts VALUES (?, ?, ?, ?, ?)",
            [(board, period, user, n, COINS_BY_RANK[n]) for user, n in winners(board, period)],
        )
        return "paid"


class Handler(BaseHTTPRequestHandler):
    """Answers with a success only after the payout is committed."""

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
        if message["type"] != "period.closed":
            return HTTPStatus.NO_CONTENT

        board = message["data"]["board"]
        period = message["data"]["period"]["label"]
        version = message["data"]["results_version"]
        try:
            outcome = pay(board, period, message["data"]["closed_at"])
        except (OSError, HTTPException, sqlite3.Error) as error:
            self.log_error("%s %s is not paid yet: %s", board, period, error)
            return HTTPStatus.SERVICE_UNAVAILABLE
        self.log_message("%s %s, version %d: %s", board, period, version, outcome)
        return HTTPStatus.NO_CONTENT


if __name__ == "__main__":
    port = int(os.environ.get("PORT", "9000"))
    HTTPServer(("127.0.0.1", port), Handler).serve_forever()

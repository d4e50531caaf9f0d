"""Replaces two instances of one binary with another's, one by one and under load."""

import argparse
import json
import random
import signal
import socket
import subprocess
import threading
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from .stack import Server, Stack, output_of, require, wait_until

# More than 1,000, so that the ungrouped board is served from Redis.
USERS = 1_200
BATCH = 20
CARRY_OVER = 0.5
BOARDS = {
    "weekly": {"total_groups": 8},
    "daily": {"window": "day", "total_groups": 2, "carry_over": CARRY_OVER},
    "ever": {"window": "all", "group_size": None},
}

# All in seconds.
PHASE = 6
LONGEST_FAILURE = 2
# One broken connection in a pool fails only some requests, so a success between close failures ends no stretch.
RECOVERY = 0.5
PAUSE = 0.02
REQUEST_LIMIT = 5
SETTLING_LIMIT = 15
RUN_LIMIT = 120


@dataclass(frozen=True, order=True)
class Call:
    started: float
    ended: float
    failure: str | None


def longest_stretch(calls: list[Call]) -> float:
    """The longest wait for one answer, or from a failure until answers were good again."""
    longest, failing_since, last_failed, answered = 0.0, 0.0, float("-inf"), True
    for call in sorted(calls):
        if call.failure:
            if answered and call.started - last_failed > RECOVERY:
                failing_since = call.started
            last_failed = max(last_failed, call.ended)
        longest = max(longest, call.ended - (failing_since if call.failure or not answered else call.started))
        answered = not call.failure
    return longest


class Traffic:
    """Two places behind a load balancer, their clients, and a record of what the clients saw."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.places: dict[int, tuple[str, Server]] = {}
        self.calls: defaultdict[tuple[str, str], list[Call]] = defaultdict(list)
        self.lock = threading.Lock()
        self.stopping = threading.Event()
        # Events carry these dates, so that a run across midnight expects the same.
        self.today = datetime.now(UTC)
        self.yesterday = self.today - timedelta(days=1)
        self.points: dict[datetime, Counter[str]] = {self.today: Counter(), self.yesterday: Counter()}
        self.events = 0
        self.job = 0

    def start(self, place: int, age: str, binary: Path) -> None:
        """Starts an instance, gives it the place's traffic once it is ready, and stops the one that had it."""
        self.stack.command[0] = str(binary)
        server = self.stack.enter_context(self.stack.serve("--redis-url", self.stack.redis_url))
        wait_until(lambda: is_ready(server), f"the {age} instance is ready")
        retired = self.places.get(place)
        self.places[place] = (f"{age} instance {place + 1}", server)
        if retired:
            name, predecessor = retired
            predecessor.process.terminate()
            require(predecessor.process.wait() == 0, f"{name} did not stop cleanly")

    def ask(self, place: int, kind: str, path: str, body: object = None, method: str | None = None) -> Any:
        """The answer, or None after a failure that a client would retry."""
        name, server = self.places[place]
        started, answer, failure = time.monotonic(), None, None
        try:
            answer = server.fetch(path, body, method)
        except HTTPError as error:
            require(error.code >= 500, f"{name} answered {path} with {error.code}")
            failure = f"status {error.code}"
        except (OSError, HTTPException) as error:
            failure = str(error)
        with self.lock:
            self.calls[name, kind].append(Call(started, time.monotonic(), failure))
        return None if answer is None else json.loads(answer or "{}")

    def insist(self, place: int, kind: str, path: str, body: object = None, method: str | None = None) -> Any:
        deadline = time.monotonic() + SETTLING_LIMIT
        while (answer := self.ask(place, kind, path, body, method)) is None:
            require(time.monotonic() < deadline, f"{self.places[place][0]} keeps failing {kind}")
            time.sleep(PAUSE)
        return answer

    def send(self, place: int, users: list[int], day: datetime) -> None:
        amounts = {str(user): random.randint(1, 100) for user in users}
        shared = {"event_id": uuid.uuid4().hex, "occurred_at": day.isoformat()}
        batch = [{**shared, "user_id": user, "amount": amount} for user, amount in amounts.items()]
        receipt = self.insist(place, "events", "/v1/events", batch)
        require(receipt["accepted"] + receipt["duplicates"] == len(batch), f"a batch was answered with {receipt}")
        with self.lock:
            self.points[day].update(amounts)
            self.events += len(batch)

    def write(self, place: int) -> None:
        # Yesterday's events keep carry-over at work.
        self.send(place, random.sample(range(1, USERS + 1), BATCH), random.choice([self.today, self.yesterday]))

    def browse(self, place: int) -> None:
        user, board = random.randint(1, USERS), random.choice(list(BOARDS))
        self.ask(place, "rankings", f"/v1/boards/{board}/ranking?user_id={user}&around=true&limit=10")
        self.ask(place, "friends", f"/v1/boards/{board}/ranking?user_id={user}&among=1&among=2")
        self.ask(place, "history", f"/v1/boards/daily/history?user_id={user}")
        self.ask(place, "the list of boards", "/v1/boards")
        self.ask(place, "a board", f"/v1/boards/{board}")
        self.ask(place, "jobs", f"/v1/jobs/{self.job}")
        self.ask(place, "profiles", f"/v1/users/{user}/profile", {"name": uuid.uuid4().hex}, "PUT")

    def order_rebuild(self, place: int) -> None:
        days = {"from": f"{self.yesterday:%F}", "to": f"{self.today:%F}"}
        self.job = self.insist(place, "rebuilds", "/v1/boards/daily/rebuilds", days)["id"]

    def await_rebuild(self, place: int) -> None:
        def job() -> Any:
            return self.insist(place, "jobs", f"/v1/jobs/{self.job}")

        settles(lambda: job()["state"] in ("done", "failed"))
        require(job()["state"] == "done", f"the rebuild did not succeed: {job()}")

    @contextmanager
    def flowing(self) -> Iterator[None]:
        def repeat(step: Callable[[int], None], place: int) -> None:
            while not self.stopping.wait(PAUSE):
                step(place)

        work = [(step, place) for step in (self.write, self.browse, self.browse) for place in self.places]
        with ThreadPoolExecutor(len(work)) as pool:
            clients = [pool.submit(repeat, step, place) for step, place in work]
            try:
                yield
            finally:
                self.stopping.set()
        for client in clients:
            client.result()

    def shown(self, place: int, board: str, period: str) -> dict[str, float]:
        """Everyone's points, read as players read them: through the instance's caches."""
        points: dict[str, float] = {}
        group, offset, total_groups = 0, 0, 1
        while group < total_groups:
            path = f"/v1/boards/{board}/groups/{group}?period={period}&limit=1000&offset={offset}"
            page = self.insist(place, "groups", path)
            points |= {entry["user_id"]: entry["points"] for entry in page["entries"]}
            total_groups = page["group"]["total_groups"]
            group, offset = (group, offset + 1_000) if len(page["entries"]) == 1_000 else (group + 1, 0)
        return points

    def check_board(self, place: int, board: str, period: str, expected: Mapping[str, float]) -> None:
        settles(lambda: self.shown(place, board, period) == expected)
        require_equal(self.shown(place, board, period), expected, f"{board} {period} on {self.places[place][0]}")

    def check_totals(self) -> None:
        today, yesterday = self.points[self.today], self.points[self.yesterday]
        totals = today + yesterday
        # Not the stack's own session, which a migration may have ended.
        query = "SELECT user_id, sum(amount) FROM weekboard.activity GROUP BY user_id"
        rows = [row.split("|") for row in output_of(*self.stack.command, "psql", "-XAtc", query).splitlines()]
        require_equal({user: int(total) for user, total in rows}, totals, "the ledger")

        weeks: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for day, points in self.points.items():
            weeks[f"{day:%G-W%V}"].update(points)
        carried = {user: today[user] + CARRY_OVER * yesterday[user] for user in totals}
        for place in self.places:
            self.check_board(place, "ever", "all", totals)
            self.check_board(place, "daily", f"{self.yesterday:%F}", yesterday)
            self.check_board(place, "daily", f"{self.today:%F}", carried)
            for week, points in weeks.items():
                self.check_board(place, "weekly", week, points)

    def check_availability(self) -> None:
        for (name, kind), calls in sorted(self.calls.items()):
            for failure, count in Counter(call.failure for call in calls if call.failure).items():
                print(f"{name}, {kind}: {count:,} of {len(calls):,} requests failed ({failure}).")
        seconds, (name, kind) = max((longest_stretch(calls), key) for key, calls in self.calls.items())
        print(f"The longest stretch of failing or waiting was {seconds:.2f} s ({name}, {kind}).")
        require(seconds <= LONGEST_FAILURE, f"{name} was failing for more than {LONGEST_FAILURE} s")


def is_ready(server: Server) -> bool:
    try:
        server.fetch("/readyz")
    except OSError:
        return False
    return True


def settles(holds: Callable[[], bool]) -> None:
    """Gives background work its time. The caller checks afterwards, and can say what is wrong."""
    deadline = time.monotonic() + SETTLING_LIMIT
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.2)


def require_equal(found: Mapping[str, float], expected: Mapping[str, float], where: str) -> None:
    wrong = [
        f"user {user} has {found.get(user)}, not {expected.get(user)}"
        for user in sorted({*found, *expected})
        if found.get(user) != expected.get(user)
    ]
    require(not wrong, f"{where} differs from what was acknowledged for {len(wrong):,} users: {'; '.join(wrong[:3])}")


def upgrade(old: Path, new: Path) -> None:
    # Every command migrates, so the new binary runs none until its first instance starts.
    with Stack(old, USERS) as stack:
        traffic = Traffic(stack)
        traffic.start(0, "old", old)
        for board, settings in BOARDS.items():
            traffic.insist(0, "changes to boards", f"/v1/boards/{board}", settings, "PUT")
        traffic.start(1, "old", old)
        for place, day in enumerate([traffic.yesterday, traffic.today]):
            traffic.send(place, list(range(1, USERS + 1)), day)
        # Ordered here too, so that the one in mid-upgrade meets statements prepared on the old schema.
        traffic.order_rebuild(1)
        traffic.await_rebuild(1)

        with traffic.flowing():
            print("Two old instances.", flush=True)
            time.sleep(PHASE)
            traffic.start(0, "new", new)
            print("One old and one new.", flush=True)
            time.sleep(PHASE / 2)
            traffic.order_rebuild(1)
            time.sleep(PHASE)
            traffic.start(1, "new", new)
            print("Two new instances.", flush=True)
            time.sleep(PHASE)

        print(f"{traffic.events:,} events were acknowledged.")
        traffic.check_availability()
        traffic.await_rebuild(0)
        traffic.check_totals()
        require(subprocess.run([*stack.command, "verify"], check=False).returncode == 0, "verify found differences")
        print("Both new instances show every user's acknowledged points.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.upgrade", description=__doc__)
    parser.add_argument("old", type=Path, help="the binary to upgrade from")
    parser.add_argument("new", type=Path, help="the binary to upgrade to")
    arguments = parser.parse_args()
    for binary in (arguments.old, arguments.new):
        require(binary.is_file(), f"there is no binary at {binary}")

    socket.setdefaulttimeout(REQUEST_LIMIT)
    # A migration that waits for ever must not make this wait with it.
    signal.signal(signal.SIGALRM, lambda *_: require(False, f"the run took more than {RUN_LIMIT} s"))
    signal.alarm(RUN_LIMIT)
    upgrade(arguments.old.resolve(), arguments.new.resolve())


if __name__ == "__main__":
    main()

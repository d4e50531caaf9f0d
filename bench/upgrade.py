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
from bisect import bisect_left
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
# In each batch, so that places are given out all through the upgrade.
NEWCOMERS = 2
CARRY_OVER = 0.5
BOARDS = {
    "weekly": {"total_groups": 8},
    "daily": {"window": "day", "total_groups": 2, "carry_over": CARRY_OVER},
    "ever": {"window": "all", "group_size": None},
}
GROUP_SIZE = 30
LEAGUE = {
    "group_size": GROUP_SIZE,
    "groups_per_wave": 1,
    # On a Monday, yesterday's events must still be in time for their week.
    "close_after": 2 * 24 * 3600,
    "leagues": [{"name": "bronze", "promote": 10}, {"name": "silver", "demote": 5}],
}
SCHEMA_WITHOUT_LEAGUES = 2

# All in seconds.
PHASE = 6
LONGEST_FAILURE = 2
PAUSE = 0.02
REQUEST_LIMIT = 5
SETTLING_LIMIT = 15
RUN_LIMIT = 120


@dataclass(frozen=True)
class Call:
    instance: str
    started: float
    ended: float
    failure: str | None


def longest_stretch(calls: list[Call]) -> float:
    """The longest time from one of these calls until any instance answered any of them."""
    answers = sorted(call.ended for call in calls if not call.failure)
    # Failures that no answer followed last until the clients stopped.
    answers.append(max(call.ended for call in calls))
    return max(answers[bisect_left(answers, call.started)] - call.started for call in calls)


class Traffic:
    """Two places behind a load balancer, their clients, and a record of what the clients saw."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.places: dict[int, tuple[str, Server]] = {}
        self.calls: defaultdict[str, list[Call]] = defaultdict(list)
        self.lock = threading.Lock()
        self.stopping = threading.Event()
        # Events carry these dates, so that a run across midnight expects the same.
        self.today = datetime.now(UTC)
        self.yesterday = self.today - timedelta(days=1)
        self.points: dict[datetime, Counter[str]] = {self.today: Counter(), self.yesterday: Counter()}
        self.events = 0
        self.last_user = USERS
        self.has_leagues = False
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

    def ask_one(self, place: int, kind: str, path: str, body: object = None, method: str | None = None) -> Any:
        """One instance's answer, or None after a failure that a client would retry."""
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
            self.calls[kind].append(Call(name, started, time.monotonic(), failure))
        return None if answer is None else json.loads(answer or "{}")

    def ask(self, place: int, kind: str, path: str, body: object = None, method: str | None = None) -> Any:
        """Falls back on the other place. A failing instance keeps its traffic, since it must do no harm with it."""
        for candidate in sorted(self.places, key=lambda other: other != place):
            if (answer := self.ask_one(candidate, kind, path, body, method)) is not None:
                return answer
        return None

    def inspect(self, place: int, path: str) -> Any:
        """For the final checks, in which one instance must not cover for the other."""
        answer = self.ask_one(place, "checks", path)
        require(answer is not None, f"{self.places[place][0]} failed {path}")
        return answer

    def insist(self, place: int, kind: str, path: str, body: object = None, method: str | None = None) -> Any:
        deadline = time.monotonic() + SETTLING_LIMIT
        while (answer := self.ask(place, kind, path, body, method)) is None:
            require(time.monotonic() < deadline, f"every instance keeps failing {kind}")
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
        with self.lock:
            known = self.last_user
            self.last_user += NEWCOMERS
        users = [*random.sample(range(1, known + 1), BATCH - NEWCOMERS), *range(known + 1, known + NEWCOMERS + 1)]
        # Yesterday's events keep carry-over at work.
        self.send(place, users, random.choice([self.today, self.yesterday]))

    def browse(self, place: int) -> None:
        user, board = random.randint(1, USERS), random.choice(list(BOARDS))
        self.ask(place, "rankings", f"/v1/boards/{board}/ranking?user_id={user}&around=true&limit=10")
        self.ask(place, "friends", f"/v1/boards/{board}/ranking?user_id={user}&among=1&among=2")
        self.ask(place, "history", f"/v1/boards/daily/history?user_id={user}")
        self.ask(place, "the list of boards", "/v1/boards")
        self.ask(place, "a board", f"/v1/boards/{board}")
        self.ask(place, "jobs", f"/v1/jobs/{self.job}")
        self.ask(place, "profiles", f"/v1/users/{user}/profile", {"name": uuid.uuid4().hex}, "PUT")
        if self.has_leagues:
            self.browse_league(place, user)

    def browse_league(self, place: int, player: int) -> None:
        path = f"/v1/boards/league/ranking?period={self.today:%G-W%V}&user_id="
        if ranking := self.ask(place, "players' leagues", f"{path}{player}"):
            require(ranking["me"]["rank"] is not None, f"user {player} has scored, and has no rank in a league")
        if ranking := self.ask(place, "onlookers' leagues", f"{path}onlooker-{player}"):
            require(ranking["group"] is None, f"onlooker-{player} has not scored, and has a group in a league")
        # Their first event may be in flight, so either answer is right.
        self.ask(place, "newcomers' leagues", f"{path}{self.last_user}")

    def add_league(self, place: int) -> None:
        self.insist(place, "changes to boards", "/v1/boards/league", LEAGUE, "PUT")
        # So that waves fill in both leagues. Those of the newcomers are still pending when the schema changes.
        placements = [{"user_id": str(user), "league": "silver"} for user in range(1, 4 * USERS, 3)]
        self.insist(place, "placements", "/v1/boards/league/placements", placements)
        self.has_leagues = True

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
            page = self.inspect(place, path)
            points |= {entry["user_id"]: entry["points"] for entry in page["entries"]}
            total_groups = page["group"]["total_groups"]
            group, offset = (group, offset + 1_000) if len(page["entries"]) == 1_000 else (group + 1, 0)
        return points

    def check_board(self, place: int, board: str, period: str, expected: Mapping[str, float]) -> None:
        settles(lambda: self.shown(place, board, period) == expected)
        require_equal(self.shown(place, board, period), expected, f"{board} {period} on {self.places[place][0]}")

    def check_league(self, place: int, week: str, expected: Mapping[str, float]) -> None:
        where = f"league {week} on {self.places[place][0]}"
        # The ids of waves need not be dense, so the export names them.
        rows = self.inspect(place, f"/v1/boards/league/standings.json?period={week}")
        require_equal({row["user_id"]: row["points"] for row in rows}, expected, f"the export of {where}")
        require(len(rows) == len(expected), f"{where} has a user in more than one group")
        groups: defaultdict[int, dict[str, float]] = defaultdict(dict)
        for row in rows:
            groups[row["group_id"]][row["user_id"]] = row["points"]
        for group, members in groups.items():
            require(len(members) <= GROUP_SIZE, f"group {group} of {where} has {len(members)} players")
            entries = self.inspect(place, f"/v1/boards/league/groups/{group}?period={week}")["entries"]
            require_equal(
                {entry["user_id"]: entry["points"] for entry in entries}, members, f"group {group} of {where}"
            )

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
                if self.has_leagues:
                    self.check_league(place, week, points)

    def check_availability(self) -> None:
        for kind, calls in sorted(self.calls.items()):
            totals = Counter(call.instance for call in calls)
            failures = Counter((call.instance, call.failure) for call in calls if call.failure)
            for (name, failure), count in sorted(failures.items()):
                print(f"{name}, {kind}: {count:,} of {totals[name]:,} requests failed ({failure}).")
        seconds, kind = max((longest_stretch(calls), kind) for kind, calls in self.calls.items())
        print(f"The longest stretch without an answer from any instance was {seconds:.2f} s ({kind}).")
        require(seconds <= LONGEST_FAILURE, f"no instance answered {kind} for more than {LONGEST_FAILURE} s")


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
        if int(stack.sql("SELECT max(version) FROM weekboard.migrations")[0]) > SCHEMA_WITHOUT_LEAGUES:
            traffic.add_league(0)
        traffic.start(1, "old", old)
        for place, day in enumerate([traffic.yesterday, traffic.today]):
            traffic.send(place, list(range(1, USERS + 1)), day)
        # So that the clients have a job to read, which the old binary made.
        traffic.order_rebuild(1)
        traffic.await_rebuild(1)

        with traffic.flowing():
            print("Two old instances.", flush=True)
            time.sleep(PHASE)
            traffic.start(0, "new", new)
            print("One old and one new.", flush=True)
            time.sleep(PHASE / 2)
            # Only the new instance can take the order now. The old one is still running, and must not spoil the job.
            traffic.order_rebuild(0)
            time.sleep(PHASE)
            traffic.await_rebuild(0)
            traffic.start(1, "new", new)
            print("Two new instances.", flush=True)
            time.sleep(PHASE)

        print(f"{traffic.events:,} events were acknowledged, from {traffic.last_user:,} users.")
        traffic.check_availability()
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

"""Leagues in waves with and without a feed, and how fast and how large that feed is."""

import random
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from .clock import coming_monday
from .compared import READS, WRITES, Compared, place_at_random, post_all, warm
from .features import await_turn
from .leagues import IN_LEAGUES
from .load import Work, wrk
from .stack import Server, Stack, peak_megabytes, require, wait_until

NOTIFY_EVERY = 60
ROUNDS = 3
SECONDS_WITHOUT = 20
READ_SECONDS = 5
# The players have up to 1,000 points each, so about every other lesson passes somebody.
LESSONS = Work(10, amount=15)
# Enough to go to the top, so that the feed must tell of it.
PROBE_POINTS = 1_000_000
BUSY_READS = "The same while every group is being compared"

# For each round, the rate without the feed and with it.
Rounds = list[tuple[float, float]]


def set_feed(server: Server, seconds: int | None) -> None:
    server.call("/v1/boards/weekly", {"notify_every": seconds}, "PATCH")


def writes(stack: Stack, server: Server) -> Rounds:
    """A feed does its usual work only over a whole minute, so each such run lies between two without it."""
    without, with_it = [wrk(stack, server, LESSONS, SECONDS_WITHOUT).rate], []
    for _ in range(ROUNDS):
        set_feed(server, NOTIFY_EVERY)
        # The first minute has only first comparisons, which give no items.
        wrk(stack, server, LESSONS, NOTIFY_EVERY)
        with_it.append(wrk(stack, server, LESSONS, NOTIFY_EVERY).rate)
        set_feed(server, None)
        without.append(wrk(stack, server, LESSONS, SECONDS_WITHOUT).rate)
        print(f"Events a second: {with_it[-1]:,.0f} with the feed, then {without[-1]:,.0f} without.", flush=True)
    return [(statistics.mean(without[number : number + 2]), rate) for number, rate in enumerate(with_it)]


def reads(stack: Stack, server: Server, board: Compared) -> dict[str, Rounds]:
    def rate(seconds: int | None) -> float:
        set_feed(server, seconds)
        return wrk(stack, server, Work(), READ_SECONDS).rate

    def is_idle() -> bool:
        time.sleep(1)
        return stack.sql("SELECT count(*) FROM weekboard.changed_groups") == ["0"]

    warm(stack, server, board)
    without, rounds = rate(None), defaultdict(list)
    for _ in range(ROUNDS):
        rounds[BUSY_READS].append((without, rate(NOTIFY_EVERY)))
        wait_until(is_idle, "every group is compared")
        with_it, without = rate(NOTIFY_EVERY), rate(None)
        rounds[READS].append((without, with_it))
    return rounds


def probe(stack: Stack, server: Server) -> tuple[dict[str, float], float]:
    """Sends probes in the second of three minutes of load. Returns when each was sent, and the metric's peak."""
    set_feed(server, NOTIFY_EVERY)
    sent_at, lag = {}, 0.0
    with ThreadPoolExecutor(1) as pool:
        load, started = pool.submit(wrk, stack, server, LESSONS, 3 * NOTIFY_EVERY + 10), time.time()
        users = iter(random.sample(range(1, stack.users + 1), 5 * NOTIFY_EVERY))
        while not load.done():
            if NOTIFY_EVERY < time.time() - started < 2 * NOTIFY_EVERY:
                user = str(next(users))
                sent_at[user] = time.time()
                server.fetch("/v1/events", {"event_id": "probe", "user_id": user, "amount": PROBE_POINTS})
            else:
                lag = max(lag, server.metric("feed_lag_seconds"))
            time.sleep(0.25)
        load.result()
    stack.acknowledged += len(sent_at) * PROBE_POINTS
    return sent_at, lag


def time_to_feed(server: Server, sent_at: dict[str, float]) -> list[float]:
    """An item's time is cut to the second, so each has a second added. A probe of one who led already has none."""
    told: dict[str, float] = {}
    for item in items(server):
        for rival in item["passed_by"]:
            if rival["points"] >= PROBE_POINTS:
                told.setdefault(rival["user_id"], datetime.fromisoformat(item["at"]).timestamp() + 1)
    require(len(told) > 0.9 * len(sent_at), "the feed has missed probes")
    return [told_at - sent_at[user] for user, told_at in told.items()]


def items(server: Server) -> Iterator[Any]:
    path, after = "/v1/boards/weekly/notifications", ""
    while (page := server.call(path + after))["notifications"]:
        yield from page["notifications"]
        after = f"?after={page['next']}"


def read_all(server: Server) -> tuple[int, float]:
    """The items, and how many one reader takes and parses a second."""
    started = time.monotonic()
    count = sum(1 for _ in items(server))
    return count, count / (time.monotonic() - started)


def report_disk(stack: Stack, count: int) -> None:
    size = "SELECT pg_total_relation_size(tableoid)"
    item_bytes, comparisons = stack.sql(f"{size}, count(*) FROM weekboard.comparisons GROUP BY tableoid")
    print(f"{count:,} items of {int(comparisons):,} comparisons take {int(item_bytes) / count:.0f} bytes each.")
    [user_bytes] = stack.sql(f"{size} / sum(cardinality(user_ids)) FROM weekboard.compared_groups GROUP BY tableoid")
    print(f"The last comparisons take {user_bytes} bytes a user.")


def run(binary: Path, users: int) -> None:
    board = Compared("weekly", IN_LEAGUES | {"close_after": 0}, coming_monday())
    with Stack(binary, users) as stack:
        with stack.serve() as server:
            server.call("/v1/boards/weekly", board.settings, "PUT")
            await_turn(server, board.name)
            place_at_random(stack, server, board)
        stack.populate("current")
        with stack.serve() as server:
            # Brings the scores back into memory, and does not count.
            wrk(stack, server, LESSONS, SECONDS_WITHOUT)
            rates = {WRITES: writes(stack, server), **reads(stack, server, board)}
            sent_at, lag = probe(stack, server)
            set_feed(server, None)
            seconds, (count, plain_rate) = time_to_feed(server, sent_at), read_all(server)
            print(f"The server's memory peaks at {peak_megabytes(server.process):.0f} MB.")
            profiles = [{"user_id": user, "profile": {"name": f"Player {user}"}} for user in range(1, users + 1)]
            post_all(server, "/v1/profiles", profiles)
            stack.sql("VACUUM ANALYZE")
            print(f"One reader takes {plain_rate:,.0f} items a second, and {read_all(server)[1]:,.0f} with profiles.")
        print(f"The slowest of {len(seconds)} probes took {max(seconds):.1f} s, and the worst lag was {lag:.1f} s.")
        report_disk(stack, count)
        stack.check_totals()

    print(f"\n| {users:,} users | Without | With | Ratio | Each round's |\n" + "|---" * 5 + "|")
    for name in (WRITES, READS, BUSY_READS):
        base, own = map(statistics.median, zip(*rates[name], strict=True))
        ratios = [with_it / without for without, with_it in rates[name]]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| {name} | {base:,.0f} | {own:,.0f} | {statistics.median(ratios):.2f} | {spread} |")

"""Deleting old events: a backlog beside live writes, and the database's size over thirty weeks."""

import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event

from .stack import Server, Stack, output_of, require, wait_until

BACKLOG = 5_000_000
WEEKS = 30
EVENTS_A_WEEK = 100_000
# The usual lag is at most half an hour.
CAUGHT_UP = 3_600
FIRST_MONDAY = datetime(2040, 1, 2, tzinfo=UTC)


def run(binary: Path, users: int) -> None:
    for boards in [{"weekly": "week"}, {"weekly": "week", "all": "all"}]:
        with Stack(binary, users) as stack, stack.serve() as server:
            delete_backlog(stack, server, boards)
    with Stack(binary, users // 5) as stack:
        rehearse(stack)


def delete_backlog(stack: Stack, server: Server, boards: dict[str, str]) -> None:
    # Ten weeks in the order of time, from random users. A rebuild scores them sooner than an import would.
    stack.sql(
        "INSERT INTO weekboard.events (user_id, event_id, kind, amount, occurred_at, received_at, rules_version) "
        f"SELECT 1 + floor(random() * {stack.users}), n, 'xp', 1, at, at, 0 FROM generate_series(1, {BACKLOG}) n, "
        f"LATERAL (SELECT now() - interval '170 days' + interval '70 days' * n / {BACKLOG} AS at) t; VACUUM ANALYZE"
    )
    stack.acknowledged = BACKLOG
    for name, window in boards.items():
        server.fetch(f"/v1/boards/{name}", {"window": window, "expected_players": stack.users}, "PUT")
        stack.time_command("rebuild", "--board", name)
    stack.sql("VACUUM ANALYZE; CHECKPOINT")

    over, first_event = Event(), stack.sql("SELECT user_id FROM weekboard.activity WHERE event_id = '1'")[0]
    is_there = f"SELECT count(*) FROM weekboard.activity WHERE user_id = '{first_event}' AND event_id = '1'"

    def timed(path: str, body: object = None, method: str | None = None) -> float:
        sent = time.monotonic()
        server.fetch(path, body, method)
        return time.monotonic() - sent

    def send() -> float:
        return timed("/v1/events", {"event_id": random.getrandbits(60), "user_id": random.randint(1, stack.users)})

    def correct() -> float:
        guest = f"guest-{random.getrandbits(60)}"
        waits = [timed("/v1/events", {"event_id": "1", "user_id": guest})]
        waits += [timed(f"/v1/users/{guest}-account/merges", {"from": guest})]
        waits += [timed(f"/v1/users/{guest}/events/1", None, "DELETE")]
        return max(*waits, timed(f"/v1/users/{guest}-account", None, "DELETE"))

    def repeat(write: Callable[[], float], pause: float) -> list[float]:
        waits = []
        while not over.wait(pause):
            waits.append(write())
        return waits

    with ThreadPoolExecutor() as pool:
        senders, corrector = [pool.submit(repeat, send, 0.01) for _ in range(4)], pool.submit(repeat, correct, 0.5)
        try:
            started = time.monotonic()
            server.call("/v1/ledger", {"keep_days": 90}, "PUT")
            wait_until(lambda: stack.sql(is_there) == ["0"], "the deleting starts")
            first = time.monotonic() - started
            while server.metric("prune_lag_seconds") > CAUGHT_UP:
                require(time.monotonic() - started < BACKLOG / 10_000, "the backlog is still there")
                time.sleep(0.5)
            elapsed = time.monotonic() - started
        finally:
            over.set()
    waits = [wait for sender in senders for wait in sender.result()]
    stack.acknowledged += len(waits)
    require(stack.sql("SELECT count(*) FROM weekboard.activity") == [str(len(waits))], "events are left or lost")
    print(
        f"{' and '.join(boards)}: {BACKLOG / elapsed:,.0f} events/s, the first gone after {first:.1f} s. "
        f"The slowest of {len(waits):,} events took {max(waits) * 1000:.0f} ms, "
        f"and of {len(corrector.result())} merges, voids and erasures each, {max(corrector.result()) * 1000:.0f} ms.",
        flush=True,
    )
    for name in boards:
        stack.check_totals([name])
    stack.time_command("verify")
    bases = stack.sql("SELECT count(*), pg_total_relation_size('weekboard.base_tallies') FROM weekboard.base_tallies")
    print(f"{int(bases[0]):,} base tallies take {int(bases[1]) / 1e6:.0f} MB.")


def rehearse(stack: Stack) -> None:
    stack.time_command("clock", "enable")
    stack.time_command("clock", "advance", "--to", FIRST_MONDAY.isoformat())
    stack.time_command("ledger", "keep", "28")
    for weeks in [range(1, 6), range(6, WEEKS + 1)]:
        with stack.serve() as server:
            server.fetch("/v1/boards/weekly", {"close_after": 600, "keep_periods": 6}, "PUT")
            for week in weeks:
                play_week(stack, server, week)
        print(f"Rebuilding week {weeks[-1]} reads {buffers_of_a_rebuild(stack)}.", flush=True)
    stack.time_command("verify")
    sizes = "SELECT pg_total_relation_size('weekboard.events') / count(*) FROM weekboard.activity"
    print(f"The ledger takes {stack.sql(sizes)[0]} bytes for each event that it keeps.")


def play_week(stack: Stack, server: Server, week: int) -> None:
    """Its events are sent on Sunday night. A week passes too quickly here for autovacuum, so this vacuums."""
    monday, length = FIRST_MONDAY + timedelta(weeks=week - 1), timedelta(days=6, hours=23)
    server.call("/v1/clock", {"now": (monday + length).isoformat()}, "PUT")
    wait_until(lambda: server.metric("prune_lag_seconds") <= CAUGHT_UP, "the oldest week is deleted")
    swept = "SELECT count(*) <= 6 FROM weekboard.board_periods"
    wait_until(lambda: stack.sql(swept) == ["t"], "the oldest scores are dropped")
    stack.sql("VACUUM ANALYZE")
    for first in range(0, EVENTS_A_WEEK, 1_000):
        events = [
            {
                "event_id": f"{week}-{number}",
                "user_id": random.randint(1, stack.users),
                "occurred_at": (monday + length * number / EVENTS_A_WEEK).isoformat(),
            }
            for number in range(first, first + 1_000)
        ]
        require(server.call("/v1/events", events)["accepted"] == len(events), "events were not accepted")
    if week % 5 == 0:
        size = int(stack.sql("ANALYZE; SELECT pg_database_size(current_database())")[0])
        print(f"After week {week}, the database has {size / 1e6:.0f} MB.", flush=True)


def buffers_of_a_rebuild(stack: Stack) -> str:
    def counts() -> list[int]:
        # A session reports its counts as it ends.
        others = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND datname IS NOT NULL"
        wait_until(lambda: stack.sql(others) == ["1"], "the sessions have ended")
        query = (
            "SELECT sum(blocks), sum(blocks) FILTER (WHERE relname = 'events') FROM (SELECT relname, heap_blks_read "
            "+ heap_blks_hit + idx_blks_read + idx_blks_hit AS blocks FROM pg_statio_user_tables) t"
        )
        return [int(word) for word in stack.sql(query)]

    stack.sql("VACUUM ANALYZE; SELECT pg_stat_force_next_flush()")
    before = counts()
    output_of(*stack.command, "rebuild", "--from", "current")
    total, ledger = (after - earlier for after, earlier in zip(counts(), before, strict=True))
    return f"{total:,} buffers, {ledger:,} of them the ledger's"

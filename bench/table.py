"""The main table: each kind of work beside its baseline."""

import random
import time
from collections import defaultdict
from pathlib import Path

from .load import CONNECTIONS, MIXED, Result, Work, fill_sorted_sets, pgbench, wrk, zrevrange
from .stack import Stack, peak_megabytes, wait_until

ROUNDS = 3
PROFILES, PROFILES_PER_REQUEST = 50_000, 10_000
AROUND = "/v1/boards/everyone/ranking?around=true&limit=30"
WITH_STANDINGS = Work(10, write_path="/v1/events?return=standings")
# Each row's name, and the baseline that it is compared with.
ROWS = {
    "T": None,
    "B": None,
    "Q": None,
    "Z": None,
    "One event per request": "T",
    "1,000 events per request": "B",
    "The same with return=standings": "One event per request",
    "import": "B",
    "My ranking, warm": "Z",
    "Nine reads to one write": "Q",
    "My ranking, cold": "Q",
    "Around me on one board, Redis": "Z",
}

Runs = dict[str, list[Result]]


def run(binary: Path, sizes: list[int], seconds: int) -> None:
    smallest: dict[str, Result] = {}
    for users in sizes:
        print(f"\n## {users:,} users\n", flush=True)
        runs: Runs = defaultdict(list)
        with Stack(binary, users) as stack:
            first_minute(stack, 6 * seconds)
            small_groups(stack, runs, seconds)
            one_large_group(stack, runs, seconds)
            profiles(stack)
            stack.check_totals()
        medians = {name: sorted(runs[name], key=lambda result: result.rate)[ROUNDS // 2] for name in ROWS}
        smallest = smallest or medians
        print("\n| Work | Per second | Range | p50 ms | p99 ms | Ratio | Of the smallest size |\n" + "|---" * 7 + "|")
        for name, baseline in ROWS.items():
            median, rates = medians[name], [result.rate for result in runs[name]]
            cells = [
                name,
                f"{median.rate:,.0f}",
                f"{min(rates):,.0f} to {max(rates):,.0f}",
                *("" if latency is None else f"{latency:.1f}" for latency in (median.p50, median.p99)),
                f"{median.rate / medians[baseline].rate:.2f} {baseline}" if baseline else "",
                f"{median.rate / smallest[name].rate:.2f}",
            ]
            print(f"| {' | '.join(cells)} |")


def first_minute(stack: Stack, seconds: int) -> None:
    """Everyone scored last week, and the load's first request opens this one."""
    elapsed, peak = stack.populate("previous")
    print(f"First import: {stack.users / elapsed:,.0f} events/s in {peak:.0f} MB.")
    events, scores = stack.sql(
        "SELECT pg_total_relation_size('weekboard.events'), pg_total_relation_size('weekboard.scores')"
    )
    print(f"On disk: {int(events) // stack.users} bytes an event, {int(scores) // stack.users} a user-week.")
    with stack.serve() as server:
        result = wrk(stack, server, MIXED, seconds)
    print(
        f"First {seconds} s of a week: {result.rate:,.0f} requests/s, the slowest {result.slowest:.0f} ms.", flush=True
    )
    stack.populate("current")


def small_groups(stack: Stack, runs: Runs, seconds: int) -> None:
    """Work and baseline take turns, so that both meet the same growing tables."""
    fill_sorted_sets(stack)
    imported, peak = 30_000 * seconds, 0.0
    for _ in range(ROUNDS):
        runs["T"].append(pgbench(stack, "write.sql", CONNECTIONS, 1, seconds))
        with stack.serve() as server:
            runs["One event per request"].append(wrk(stack, server, Work(10), seconds))
            runs["1,000 events per request"].append(wrk(stack, server, Work(10, batch=1_000), seconds))
            # Fills the cache.
            wrk(stack, server, Work(), 2 + stack.users // 100_000)
            runs["My ranking, warm"].append(wrk(stack, server, Work(), seconds))
            runs["Nine reads to one write"].append(wrk(stack, server, MIXED, seconds))
            runs["The same with return=standings"].append(wrk(stack, server, WITH_STANDINGS, seconds))
            peak = max(peak, peak_megabytes(server.process))
        runs["B"].append(pgbench(stack, "write.sql", 1, 1_000, seconds))
        elapsed, _ = stack.import_events((random.randint(1, stack.users), 1) for _ in range(imported))
        runs["import"].append(Result(imported / elapsed))
        runs["Q"].append(pgbench(stack, "group.sql", CONNECTIONS, 0, seconds))
        with stack.serve("--cache-mib", "0") as server:
            runs["My ranking, cold"].append(wrk(stack, server, Work(), seconds))
        runs["Z"].append(zrevrange(stack, seconds))
    hot = stack.sql(
        "SELECT round(100.0 * n_tup_hot_upd / n_tup_upd, 1) FROM pg_stat_user_tables WHERE relname = 'scores'"
    )
    print(f"Server's peak memory: {peak:.0f} MB. HOT updates: {hot[0]}%.", flush=True)


def one_large_group(stack: Stack, runs: Runs, seconds: int) -> None:
    with stack.serve() as server:
        server.call("/v1/boards/everyone", {"group_size": None}, "PUT")
    events = int(
        stack.sql("SELECT count(*) FROM weekboard.activity WHERE occurred_at >= date_trunc('week', now(), 'UTC')")[0]
    )
    elapsed, peak = stack.time_command("rebuild", "--board", "everyone", "--from", "current")
    print(f"Rebuild of one period from {events:,} events: {elapsed:.0f} s in {peak:.0f} MB.")
    stack.sql("VACUUM ANALYZE; CHECKPOINT")

    with stack.serve("--redis-url", stack.redis_url) as server:

        def redis_answers() -> bool:
            server.call(f"{AROUND}&user_id=1")
            return server.reads_from("redis") > 0

        wait_until(redis_answers, "Redis has the board")
        runs["Around me on one board, Redis"] = [wrk(stack, server, Work(path=AROUND), seconds) for _ in range(ROUNDS)]
        share = server.reads_from("redis") / (server.reads_from("redis") + server.reads_from("snapshot"))
        print(f"One board: Redis gave {share:.0%} of the answers; peak memory {peak_megabytes(server.process):.0f} MB.")


def profiles(stack: Stack) -> None:
    items = [{"user_id": user, "profile": {"name": f"Player {user}"}} for user in range(1, PROFILES + 1)]
    with stack.serve() as server:
        started = time.monotonic()
        for first in range(0, PROFILES, PROFILES_PER_REQUEST):
            server.call("/v1/profiles", items[first : first + PROFILES_PER_REQUEST])
        print(f"{PROFILES:,} profiles: {time.monotonic() - started:.1f} s.")

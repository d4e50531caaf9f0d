"""The main table: each kind of work beside its baseline, and beside an earlier release."""

import random
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from . import rewrites
from .baselines import BULK_UPSERT, GROUP_QUERY, UPSERT, fill_sorted_sets, zrevrange
from .load import MIXED, Result, Work, wrk
from .stack import Stack, peak_megabytes, wait_until

ROUNDS = 3
PROFILES, PROFILES_PER_REQUEST = 50_000, 10_000
AROUND = "/v1/boards/everyone/ranking?around=true&limit=30"
WITH_STANDINGS = Work(10, write_path="/v1/events?return=standings")
STATEMENTS = {"Plain upsert": UPSERT, "Bulk upsert": BULK_UPSERT, "Indexed query": GROUP_QUERY}
SINGLE, BATCHES, IMPORT = "One event a request", "1,000 events a request", "`import`"
SLOW_DISK = "The same with 1 ms added to each flush"
LONE, WARM = "A lone event, µs of PostgreSQL's CPU", "My ranking, warm"
MEMORY = "The server's peak memory, MB"
# Each row's name, and the row that it is compared with.
ROWS: dict[str, str | None] = {
    **dict.fromkeys([*STATEMENTS, "`ZREVRANGE`"]),
    SINGLE: "Plain upsert",
    SLOW_DISK: SINGLE,
    "One event a request, with `return=standings`": SINGLE,
    LONE: None,
    BATCHES: "Bulk upsert",
    IMPORT: "Bulk upsert",
    WARM: "`ZREVRANGE`",
    "Nine reads to one write": WARM,
    "My ranking, cold": "Indexed query",
    "Around me on one board, with Redis": "`ZREVRANGE`",
    MEMORY: None,
}

Runs = dict[str, list[Result]]


def run(binary: Path, earlier: Path | None, sizes: list[int], seconds: int) -> None:
    for users in sizes:
        print(f"\n## {users:,} users\n", flush=True)
        runs: Runs = defaultdict(list)
        earlier_runs: Runs = defaultdict(list)
        with Stack(binary, users) as stack:
            populate(stack)
            with ExitStack() as others:
                # The baselines have a database of their own. Their writes would slow down whichever shared it.
                plain = others.enter_context(Stack(binary, users))
                plain.populate("current")
                releases = [(stack, runs)]
                if earlier:
                    releases.append((others.enter_context(Stack(earlier, users)), earlier_runs))
                    releases[1][0].populate("current")
                pools = {name: statement.best_pool(plain) for name, statement in STATEMENTS.items()}
                print(f"The baselines' fastest numbers of connections: {pools}.", flush=True)
                # Everything takes turns, so that all meet the same drift of the machine.
                for _ in range(ROUNDS):
                    for name, statement in STATEMENTS.items():
                        runs[name].append(statement.run(plain, pools[name], seconds))
                    plain.sql("CHECKPOINT")
                    runs["`ZREVRANGE`"].append(zrevrange(stack, seconds))
                    for work in (writes, reads):
                        for release, its_runs in releases:
                            work(release, its_runs, seconds)
                            # Or the next run would wait for the disk to take these pages.
                            release.sql("CHECKPOINT")
                    releases.reverse()
            rewrites.run(stack)
            one_large_group(stack, runs, seconds)
            profiles(stack)
            stack.check_totals()
        report(runs, earlier_runs)


def report(runs: Runs, earlier_runs: Runs) -> None:
    def median(results: list[Result]) -> Result:
        return sorted(results, key=lambda result: result.rate)[len(results) // 2]

    print("\n| Work | Per second | Range | p50 ms | p99 ms | Ratio | To the earlier release |\n" + "|---" * 7 + "|")
    for name, baseline in ROWS.items():
        own, rates = median(runs[name]), [result.rate for result in runs[name]]
        cells = [
            name,
            f"{own.rate:,.0f}",
            f"{min(rates):,.0f} to {max(rates):,.0f}",
            *("" if latency is None else f"{latency:.1f}" for latency in (own.p50, own.p99)),
            f"{own.rate / median(runs[baseline]).rate:.2f} × {baseline}" if baseline else "",
            f"{own.rate / median(earlier_runs[name]).rate:.2f}" if earlier_runs[name] else "",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def populate(stack: Stack) -> None:
    elapsed, peak = stack.populate("current")
    print(f"First import: {stack.users / elapsed:,.0f} events/s in {peak:.0f} MB.")
    events, scores = stack.sql(
        "SELECT pg_total_relation_size('weekboard.events'), pg_total_relation_size('weekboard.scores')"
    )
    print(f"On disk: {int(events) // stack.users} bytes an event, {int(scores) // stack.users} a user-week.")
    fill_sorted_sets(stack)


def writes(stack: Stack, runs: Runs, seconds: int) -> None:
    with stack.serve() as server:
        runs[SINGLE].append(wrk(stack, server, Work(10), seconds))
        with stack.slow_disk():
            runs[SLOW_DISK].append(wrk(stack, server, Work(10), seconds // 2))
        before = stack.postgres_cpu_seconds()
        events = wrk(stack, server, Work(10, connections=1), seconds // 2).requests
        runs[LONE].append(Result((stack.postgres_cpu_seconds() - before) * 1e6 / events))
        runs[BATCHES].append(wrk(stack, server, Work(10, batch=1_000), seconds // 2))
    imported = 20_000 * seconds
    elapsed, _ = stack.import_events((random.randint(1, stack.users), 1) for _ in range(imported))
    runs[IMPORT].append(Result(imported / elapsed))


def reads(stack: Stack, runs: Runs, seconds: int) -> None:
    with stack.serve("--cache-mib", "0") as server:
        runs["My ranking, cold"].append(wrk(stack, server, Work(), seconds))
    with stack.serve() as server:
        # Fills the cache.
        wrk(stack, server, Work(), 1 + stack.users // 150_000)
        runs[WARM].append(wrk(stack, server, Work(), seconds))
        runs["Nine reads to one write"].append(wrk(stack, server, MIXED, seconds))
        runs["One event a request, with `return=standings`"].append(wrk(stack, server, WITH_STANDINGS, seconds))
        runs[MEMORY].append(Result(peak_megabytes(server.process)))


def one_large_group(stack: Stack, runs: Runs, seconds: int) -> None:
    with stack.serve() as server:
        server.call("/v1/boards/everyone", {"group_size": None}, "PUT")
    elapsed, peak = stack.time_command("rebuild", "--board", "everyone", "--from", "current")
    print(f"Filling a new board's period: {elapsed:.0f} s in {peak:.0f} MB.")
    stack.sql("VACUUM ANALYZE; CHECKPOINT")

    with stack.serve("--redis-url", stack.redis_url) as server:

        def redis_answers() -> bool:
            server.call(f"{AROUND}&user_id=1")
            return server.reads_from("redis") > 0

        wait_until(redis_answers, "Redis has the board")
        results = [wrk(stack, server, Work(path=AROUND), seconds) for _ in range(ROUNDS)]
        runs["Around me on one board, with Redis"] = results
        share = server.reads_from("redis") / (server.reads_from("redis") + server.reads_from("snapshot"))
        print(f"One board: Redis gave {share:.0%} of the answers; peak memory {peak_megabytes(server.process):.0f} MB.")


def profiles(stack: Stack) -> None:
    items = [{"user_id": user, "profile": {"name": f"Player {user}"}} for user in range(1, PROFILES + 1)]
    with stack.serve() as server:
        started = time.monotonic()
        for first in range(0, PROFILES, PROFILES_PER_REQUEST):
            server.call("/v1/profiles", items[first : first + PROFILES_PER_REQUEST])
        print(f"{PROFILES:,} profiles: {time.monotonic() - started:.1f} s.")

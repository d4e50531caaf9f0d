"""Midweek on three instances, each of which takes a third of the events and of the reads."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from .load import CONNECTIONS, MIXED, Work, arrivals, wrk
from .stack import Server, Stack, peak_megabytes

INSTANCES = 3
ROUNDS = 3
# One player in so many has yet to score, so that some events bring a group a newcomer.
UNSCORED_ONE_IN = 10


def run(binary: Path, sizes: list[int], seconds: int) -> None:
    for users in sizes:
        with Stack(binary, users) as stack:
            print(f"\n| {users:,} users | Requests a second | p99 ms | Loads for each event elsewhere | Peak MB |")
            print("|---" * 5 + "|")
            players = random.sample(range(1, users + 1), users - users // UNSCORED_ONE_IN)
            stack.import_events((user, random.randint(1, 1_000)) for user in players)
            stack.sql("VACUUM ANALYZE; CHECKPOINT")
            for name, flags in [("Without Redis", []), ("With Redis", ["--redis-url", stack.redis_url])]:
                with ExitStack() as running:
                    servers = [running.enter_context(stack.serve(*flags)) for _ in range(INSTANCES)]
                    for server in servers:
                        warm(stack, server, players)
                    rate, p99, loads = sorted(mix(stack, servers, seconds) for _ in range(ROUNDS))[ROUNDS // 2]
                    megabytes = max(peak_megabytes(server.process) for server in servers)
                    print(f"| {name} | {rate:,.0f} | {p99:.1f} | {loads:.3f} | {megabytes:.0f} |", flush=True)
            stack.check_totals()


def warm(stack: Stack, server: Server, players: Sequence[int]) -> None:
    """Six readers for each group leave one group in 400 unread."""
    readers = random.sample(players, stack.users // 5)
    wrk(stack, server, Work(arrivals=arrivals(stack, readers)), 2 + len(readers) // 15_000)


def group_loads(servers: Sequence[Server]) -> int:
    return sum(server.reads_from(source) for server in servers for source in ("postgres", "redis"))


def mix(stack: Stack, servers: Sequence[Server], seconds: int) -> tuple[float, float, float]:
    """Requests a second in all, the worst p99, and one instance's loads for each event that another took."""
    work, before = replace(MIXED, connections=CONNECTIONS // len(servers)), group_loads(servers)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda server: wrk(stack, server, work, seconds), servers))
    events_elsewhere = sum(result.writes for result in results) * (len(servers) - 1)
    loads = (group_loads(servers) - before) / events_elsewhere
    return sum(result.rate for result in results), max(result.p99 or 0 for result in results), loads

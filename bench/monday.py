"""Monday morning on leagues in waves, when everyone opens the app before they have scored."""

import random
import statistics
import time
from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from .clock import coming_monday
from .compared import Compared, place_at_random, serve, warm
from .leagues import IN_LEAGUES, last_week_is_final
from .load import Result, Work, arrivals, wrk
from .stack import Server, Stack, wait_until

ROUNDS = 3
GRACE = timedelta(hours=1)
LAST_RESULT = "/v1/boards/league/history?limit=1"
LACKS_CUT_OFFS = "SELECT (SELECT count(*) FROM weekboard.cut_offs) < (SELECT count(*) FROM weekboard.group_ranges)"
WARM, LATER = "Midweek: warm reads", "Midweek: later events"
EARLY = "The ranking of one who has not scored, before last week is final"
UNSCORED, HISTORY, FIRST = "The same once it is final", "`history?limit=1`", "First events of the week"
VISITS = "Whole visits, in requests"
# Each row's name, and the row that it is compared with.
ROWS = {WARM: None, LATER: None, EARLY: WARM, UNSCORED: WARM, HISTORY: WARM, FIRST: LATER, VISITS: None}

Runs = dict[str, list[Result]]


def run(binary: Path, sizes: list[int], seconds: int) -> None:
    for users in sizes:
        # A week away, so that the test clock can start on a Wednesday whatever the day is.
        turns_at = coming_monday() + timedelta(weeks=1)
        board = Compared("league", {**IN_LEAGUES, "close_after": GRACE.seconds}, turns_at)
        runs: Runs = defaultdict(list)
        with Stack(binary, users) as stack:
            populate(stack, board)
            with serve(stack, board) as server:
                midweek(stack, server, board, runs, seconds)
                morning(stack, server, board, runs, seconds)
            stack.check_totals([board.name])
        report(users, board, runs)


def populate(stack: Stack, board: Compared) -> None:
    stack.time_command("clock", "enable")
    stack.time_command("clock", "advance", "--to", (board.turns_at - timedelta(days=5)).isoformat())
    with stack.serve() as server:
        server.fetch("/v1/boards/weekly", method="DELETE")
        server.call(f"/v1/boards/{board.name}", {**board.settings, "kinds": [board.name]}, "PUT")
        wait_until(lambda: last_week_is_final(server, board.name), "the empty week before is final")
        place_at_random(stack, server, board)
    stack.populate("current", board.name, kind=board.name)


def set_clock(server: Server, now: datetime) -> None:
    server.call("/v1/clock", {"now": now.isoformat()}, "PUT")


def midweek(stack: Stack, server: Server, board: Compared, runs: Runs, seconds: int) -> None:
    warm(stack, server, board)
    for _ in range(ROUNDS):
        runs[WARM].append(wrk(stack, server, board.aim(Work()), seconds))
    for _ in range(ROUNDS):
        runs[LATER].append(wrk(stack, server, board.aim(Work(10)), seconds))


def morning(stack: Stack, server: Server, board: Compared, runs: Runs, seconds: int) -> None:
    """Nobody comes twice in a run. Reads ask as everyone, and each run of events has a sixth of the players."""
    players = random.sample(range(1, stack.users + 1), stack.users)
    sixths = [players[share :: 2 * ROUNDS] for share in range(2 * ROUNDS)]
    ranking = board.aim(Work())

    def measure(name: str, work: Work, crowds: list[list[int]] | None = None) -> None:
        crowds = crowds or [random.sample(players, len(players)) for _ in range(ROUNDS)]
        runs[name] = [wrk(stack, server, replace(work, arrivals=arrivals(stack, crowd)), seconds) for crowd in crowds]

    set_clock(server, board.turns_at + GRACE / 2)
    measure(EARLY, ranking)
    started = time.monotonic()
    set_clock(server, board.turns_at + 2 * GRACE)
    wait_until(lambda: stack.sql(LACKS_CUT_OFFS) == ["f"], "the week is final and has its cut-offs")
    print(f"From the close until every group has its cut-offs: {time.monotonic() - started:.1f} s.")
    measure(UNSCORED, ranking)
    measure(HISTORY, replace(ranking, path=LAST_RESULT))
    measure(FIRST, board.aim(Work(10)), sixths[:ROUNDS])
    measure(VISITS, replace(ranking, visit_path=LAST_RESULT), sixths[ROUNDS:])


def report(users: int, board: Compared, runs: Runs) -> None:
    def median(name: str) -> float:
        return statistics.median(result.rate for result in runs[name])

    print(f"\n| {users:,} users | Per second | Range | p99 ms | Ratio |\n" + "|---" * 5 + "|")
    for name, baseline in ROWS.items():
        rates, p99 = [result.rate for result in runs[name]], statistics.median(result.p99 or 0 for result in runs[name])
        ratio = f"{median(name) / median(baseline):.2f}" if baseline else ""
        print(f"| {name} | {median(name):,.0f} | {min(rates):,.0f} to {max(rates):,.0f} | {p99:.1f} | {ratio} |")
    print(f"The server's peak memory: {board.megabytes:.0f} MB.", flush=True)

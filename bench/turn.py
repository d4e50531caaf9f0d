"""A league board in waves beside a plain one: their rates, and the minute in which the week turns and closes."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .clock import FakeClock, coming_monday
from .compared import FIRST_EVENTS, READS, WRITES, Compared, first_events, place_at_random, serve, warm
from .leagues import GROUP_SIZE, IN_LEAGUES, is_settled, last_week_is_final
from .load import Work, wrk
from .stack import Stack, require, wait_until

ROUNDS = 3
CLOSE_AFTER = 5
# Nine reads to one write, and about 1,000 requests a second.
STEADY = Work(writes_in_ten=1, connections=32, pause_ms=30)
LEAST_RATIOS = {READS: 0.8, WRITES: 0.8, FIRST_EVENTS: 0.6}
# The change log is pruned on a schedule of its own. Cut-offs are one row for each group.
ROWS_WRITTEN = """
    SELECT relname, n_tup_ins + n_tup_upd + CASE WHEN relname = 'changes' THEN 0 ELSE n_tup_del END
    FROM pg_stat_user_tables WHERE schemaname = 'weekboard' AND relname <> 'cut_offs'"""
OTHER_SESSIONS = """
    SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""


@dataclass
class Board(Compared):
    """With what was measured around its turn."""

    final_after: float = 0
    settled_after: float = 0
    extra_rows: int = 0
    steady_rate: float = 0
    slowest: float = 0


def run(binary: Path, users: int, seconds: int) -> None:
    monday = coming_monday()
    is_midweek = timedelta(hours=1) < monday - datetime.now(UTC) < timedelta(weeks=1, hours=-1)
    require(is_midweek, "the real week turns within an hour of now; run this later")
    plain = Board("plain", {"group_size": GROUP_SIZE}, monday)
    # An hour later, so that each board has its turn to itself.
    league = Board("league", {**IN_LEAGUES, "timezone": "Etc/GMT+1"}, monday + timedelta(hours=1))
    boards = [plain, league]
    with Stack(binary, users) as stack:
        populate(stack, plain, league)
        # The boards take turns, so that both meet the same drift of the machine.
        for board in boards * ROUNDS:
            reads_and_writes(stack, board, seconds)
        # Only from here on: a call of the faked clock costs most of a microsecond, which would show in warm reads.
        clock = FakeClock(stack.folder)
        stack.environment = clock.environment(at_once=False)
        for board in boards:
            turn_and_close(stack, clock, board, 15 * seconds)
        first_events(stack, boards, seconds, ROUNDS)
        stack.check_totals([board.name for board in boards])
    report(plain, league, users)


def populate(stack: Stack, plain: Board, league: Board) -> None:
    with stack.serve() as server:
        server.fetch("/v1/boards/weekly", method="DELETE")
        for board in (plain, league):
            settings = {**board.settings, "kinds": [board.name], "close_after": CLOSE_AFTER}
            server.call(f"/v1/boards/{board.name}", settings, "PUT")
        wait_until(lambda: last_week_is_final(server, league.name), "the empty week before is final")
        place_at_random(stack, server, league)
    for board in (plain, league):
        elapsed, _ = stack.populate("current", board.name, kind=board.name)
        print(f"Import into the {board.name} board: {stack.users / elapsed:,.0f} events/s.", flush=True)


def reads_and_writes(stack: Stack, board: Board, seconds: int) -> None:
    with serve(stack, board) as server:
        warm(stack, server, board)
        for name, work in [(READS, Work()), (WRITES, Work(10))]:
            board.rates[name].append(wrk(stack, server, board.aim(work), seconds).rate)


def rows_written(stack: Stack) -> dict[str, int]:
    # A session may keep its counts to itself until it ends.
    wait_until(lambda: stack.sql(OTHER_SESSIONS) == ["0"], "the server's sessions end")
    words = stack.sql(ROWS_WRITTEN)
    return {table: int(rows) for table, rows in zip(words[::2], words[1::2], strict=True)}


def turn_and_close(stack: Stack, clock: FakeClock, board: Board, seconds: int) -> None:
    closes_at = board.turns_at + timedelta(seconds=CLOSE_AFTER)
    before, acknowledged = rows_written(stack), stack.acknowledged
    with serve(stack, board) as server, ThreadPoolExecutor() as pool:
        warm(stack, server, board)
        clock.set(board.turns_at - timedelta(seconds=seconds // 3))
        load = pool.submit(wrk, stack, server, board.aim(STEADY), seconds)
        time.sleep(-clock.seconds_since(closes_at) - 1)
        require(not last_week_is_final(server, board.name), f"the {board.name} board closed early")
        wait_until(lambda: last_week_is_final(server, board.name), "the week is final")
        board.final_after = clock.seconds_since(closes_at)
        wait_until(lambda: is_settled(server, board.name), "the leagues are settled")
        board.settled_after = clock.seconds_since(closes_at)
        require(not load.done(), f"the load ended before the {board.name} board had closed")
        board.steady_rate, board.slowest = load.result().rate, load.result().slowest
    # An event writes at most one row in each table. The rest is the turn's and the close's: a few early players move.
    events = stack.acknowledged - acknowledged
    extra = {table: rows - before[table] - events for table, rows in rows_written(stack).items()}
    board.extra_rows = sum(rows for rows in extra.values() if rows > 0)
    require(board.extra_rows < min(events, stack.users), f"the {board.name} board's turn wrote too much: {extra}")


def report(plain: Board, league: Board, users: int) -> None:
    def row(name: str, form: str, values: list[float], ratio: str = "", target: str = "") -> None:
        print(f"| {' | '.join([name, *(format(value, form) for value in values), ratio, target])} |")

    boards = [plain, league]
    print(f"\n| {users:,} users | Plain | Leagues in waves | Ratio | Target |\n" + "|---" * 5 + "|")
    for name, least in LEAST_RATIOS.items():
        medians = [statistics.median(board.rates[name]) for board in boards]
        row(name, ",.0f", medians, f"{medians[1] / medians[0]:.2f}", f"{least}")
    row("The server's peak memory, MB", ".0f", [board.megabytes for board in boards], target="300")
    row("From `closes_at` until final, s", ".2f", [board.final_after for board in boards], target="1")
    print(f"| From `closes_at` until leagues are settled, s |  | {league.settled_after:.2f} |  | 2 |")
    row("Rows written beyond the events' own", ",", [board.extra_rows for board in boards], target="None per user")
    row("Requests a second through the turn and the close", ",.0f", [board.steady_rate for board in boards])
    row("The slowest of them, ms", ".0f", [board.slowest for board in boards], target="100")

"""Segments and daily caps, each beside the same board without them."""

import random
import statistics
import time
from datetime import timedelta
from pathlib import Path

from .clock import coming_monday
from .compared import FIRST_EVENTS, READS, WRITES, Compared, first_events, place_at_random, post_all, serve, warm
from .leagues import GROUP_SIZE, IN_LEAGUES, is_settled, last_week_is_final, regions
from .load import Work, wrk
from .stack import Server, Stack, output_of, wait_until

ROUNDS = 5
CLASS_SIZE = 100 / 3
MOVES = 1_000

# What is added, the board without it, the board with it, and the least ratio of each rate.
Pair = tuple[str, Compared, Compared, dict[str, float]]


def run(binary: Path, users: int, seconds: int) -> None:
    monday = coming_monday() + timedelta(weeks=1)

    def board(name: str, **settings: object) -> Compared:
        return Compared(name, {**settings, "kinds": [name], "close_after": 0}, monday)

    def summing(name: str, **cap: int) -> Compared:
        return board(name, group_size=GROUP_SIZE, policy={"type": "linear", "terms": [{"kind": name, **cap}]})

    leagues, by_region = board("leagues", **IN_LEAGUES), board("regions", **IN_LEAGUES, segment_by="region")
    classes = board("classes", group_size=None, segment_by="class")
    pairs: list[Pair] = [
        ("60 segments, in leagues", leagues, by_region, {READS: 0.9, WRITES: 0.9, FIRST_EVENTS: 0.9}),
        (f"{users / CLASS_SIZE:,.0f} classrooms", board("plain"), classes, {READS: 0.8, WRITES: 0.8}),
        # So high that every point counts, and the totals can be checked. The work does not depend on it.
        ("A daily cap", summing("uncapped"), summing("capped", daily_cap=1_000_000), {WRITES: 0.8}),
    ]
    boards = [board for pair in pairs for board in (pair[1], pair[2])]
    with Stack(binary, users) as stack:
        output_of(*stack.command, "clock", "enable")
        output_of(*stack.command, "clock", "advance", "--to", (monday - timedelta(days=3)).isoformat())
        populate(stack, boards)
        for _, without, with_it, targets in pairs:
            if READS in targets:
                reads(stack, without, with_it, seconds)
            writes(stack, without, with_it, seconds)
        moving = moves(stack)
        output_of(*stack.command, "clock", "advance", "--to", (monday + timedelta(hours=1)).isoformat())
        with stack.serve() as server:
            for name in (leagues.name, by_region.name):
                await_turn(server, name)
        first_events(stack, [leagues, by_region], seconds, ROUNDS)
        stack.check_totals([board.name for board in boards])
    report(pairs, users)
    print(f"\n{MOVES:,} users are in their new segments, on two boards, {moving:.2f} s after the request was sent.")


def await_turn(server: Server, board: str) -> None:
    wait_until(lambda: last_week_is_final(server, board) and is_settled(server, board), f"{board} has turned")


def populate(stack: Stack, boards: list[Compared]) -> None:
    with stack.serve() as server:
        server.fetch("/v1/boards/weekly", method="DELETE")
        for board in boards:
            server.call(f"/v1/boards/{board.name}", board.settings, "PUT")
        items = [
            {"user_id": user, "attributes": {"region": region, "class": f"class {int(user / CLASS_SIZE)}"}}
            for user, region in enumerate(regions(stack.users, random.Random()), 1)
        ]
        started = time.monotonic()
        post_all(server, "/v1/profiles", items)
        print(f"Attributes: {stack.users / (time.monotonic() - started):,.0f} users/s.", flush=True)
        for board in (board for board in boards if "leagues" in board.settings):
            await_turn(server, board.name)
            place_at_random(stack, server, board)
    for board in boards:
        elapsed, _ = stack.populate("current", board.name, kind=board.name)
        print(f"Import into {board.name}: {stack.users / elapsed:,.0f} events/s.", flush=True)


def reads(stack: Stack, without: Compared, with_it: Compared, seconds: int) -> None:
    """The boards take turns, so that both meet the same drift of the machine."""
    with serve(stack, without) as first, serve(stack, with_it) as second:
        both = [(without, first), (with_it, second)]
        for board, server in both:
            warm(stack, server, board)
        for board, server in both * ROUNDS:
            board.rates[READS].append(wrk(stack, server, board.aim(Work()), seconds).rate)


def writes(stack: Stack, without: Compared, with_it: Compared, seconds: int) -> None:
    """The first round brings both boards' pages back into memory, and does not count."""
    for number in range(ROUNDS + 1):
        for board in (without, with_it):
            with serve(stack, board) as server:
                rate = wrk(stack, server, board.aim(Work(10)), seconds).rate
            board.rates[WRITES] += [rate] if number > 0 else []


def moves(stack: Stack) -> float:
    users = random.sample(range(1, stack.users + 1), MOVES)
    items = [{"user_id": user, "attributes": {"region": "elsewhere", "class": "another"}} for user in users]
    with stack.serve() as server:

        def has_moved(board: str) -> bool:
            group = server.call(f"/v1/boards/{board}/ranking?user_id={users[-1]}&limit=1")["group"]
            return group["segment"] in ("elsewhere", "another")

        started = time.monotonic()
        server.fetch("/v1/profiles", items)
        wait_until(lambda: has_moved("regions") and has_moved("classes"), "the users have moved")
        return time.monotonic() - started


def report(pairs: list[Pair], users: int) -> None:
    print(f"\n| {users:,} users | | Without | With | Ratio | Each round's | Target |\n" + "|---" * 7 + "|")
    for feature, without, with_it, targets in pairs:
        for name, least in targets.items():
            ratios = [own / base for base, own in zip(without.rates[name], with_it.rates[name], strict=True)]
            base, own = (statistics.median(board.rates[name]) for board in (without, with_it))
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            print(f"| {feature} | {name} | {base:,.0f} | {own:,.0f} | {own / base:.2f} | {spread} | {least} |")
        print(f"| {feature} | Peak memory, MB | {without.megabytes:.0f} | {with_it.megabytes:.0f} | | | 300 |")

"""Boards that are measured beside each other, in one database."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime

from .leagues import NAMES
from .load import Work, arrivals, wrk
from .stack import Server, Stack, peak_megabytes, require

ITEMS_PER_REQUEST = 10_000
WARMING_RUNS = 15
READS, WRITES, FIRST_EVENTS = "Warm reads a second", "Writes a second", "First events of a week a second"


@dataclass
class Compared:
    """It counts only the kind of event that has its name. The rest is what was measured on it."""

    name: str
    settings: Mapping[str, object]
    turns_at: datetime
    rates: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    megabytes: float = 0

    def aim(self, work: Work) -> Work:
        return replace(work, path=f"/v1/boards/{self.name}/ranking", kind=self.name)


@contextmanager
def serve(stack: Stack, board: Compared) -> Iterator[Server]:
    """A server of the board's own, so that the cache and the memory are that board's alone."""
    with stack.serve() as server:
        yield server
        board.megabytes = max(board.megabytes, peak_megabytes(server.process))


def post_all(server: Server, path: str, items: Sequence[object]) -> None:
    for first in range(0, len(items), ITEMS_PER_REQUEST):
        server.fetch(path, items[first : first + ITEMS_PER_REQUEST])


def place_at_random(stack: Stack, server: Server, board: Compared) -> None:
    """Or everyone would start in the lowest league."""
    placements = [{"user_id": user, "league": random.choice(NAMES)} for user in range(1, stack.users + 1)]
    post_all(server, f"/v1/boards/{board.name}/placements", placements)


def warm(stack: Stack, server: Server, board: Compared) -> None:
    """Reads until all but one read in a hundred come from the cache."""
    for _ in range(WARMING_RUNS):
        before = server.reads_from("postgres")
        result = wrk(stack, server, board.aim(Work()), 1 + stack.users // 500_000)
        if server.reads_from("postgres") - before < result.requests / 100:
            return
    print(f"The cache of the {board.name} board never got warm.", flush=True)


def first_events(stack: Stack, boards: Sequence[Compared], seconds: int, rounds: int) -> None:
    """Each is of another user, who has a place in last week and none in this one."""
    waiting = {}
    for board in boards:
        period = f"{board.turns_at:%G-W%V}"
        early = stack.sql(
            f"SELECT user_id FROM weekboard.standings WHERE board = '{board.name}' AND period = '{period}'"
        )
        waiting[board.name] = list(set(range(1, stack.users + 1)) - set(map(int, early)))
        require(len(waiting[board.name]) >= rounds, "too few users are left for first events")
        random.shuffle(waiting[board.name])
    for number in range(rounds):
        for board in boards:
            work = Work(10, arrivals=arrivals(stack, waiting[board.name][number::rounds]))
            with serve(stack, board) as server:
                result = wrk(stack, server, board.aim(work), seconds)
            board.rates[FIRST_EVENTS].append(result.rate)

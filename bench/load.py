"""The programs that make the load: wrk for Weekboard, pgbench and redis-benchmark for the baselines."""

import json
import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from .stack import Server, Stack, output_of, require

HERE = Path(__file__).parent
CONNECTIONS = 64
RANKING = "/v1/boards/weekly/ranking"
# Several runs may end at once.
COUNTING = Lock()


@dataclass
class Result:
    """Events or requests a second, and latencies in milliseconds."""

    rate: float
    p50: float | None = None
    p99: float | None = None
    slowest: float = 0
    refused: int = 0
    requests: int = 0
    writes: int = 0


@dataclass(frozen=True)
class Work:
    writes_in_ten: int = 0
    batch: int = 1
    path: str = RANKING
    connections: int = CONNECTIONS
    may_be_refused: bool = False
    kind: str = "xp"
    write_path: str = "/v1/events"
    # Each connection waits this long before a request.
    pause_ms: int = 0
    # A file of users who each come once, in place of random ones. The run ends early if they run out.
    arrivals: Path | None = None
    amount: int = 1
    # With this, each who comes reads it and then `path`, sends an event, and reads `path` again.
    visit_path: str = ""


MIXED = Work(writes_in_ten=1)


def arrivals(stack: Stack, users: Iterable[int]) -> Path:
    """For `Work.arrivals`. It holds until the next call."""
    path = stack.folder / "arrivals"
    path.write_text("".join(f"{user}\n" for user in users))
    return path


def wrk(stack: Stack, server: Server, work: Work, seconds: int) -> Result:
    time_to_answer = 1 if work.batch == 1 else 10 if work.may_be_refused else 4
    options = ["-t1", f"-c{work.connections}", f"-d{seconds + time_to_answer}", "--timeout=30s"]
    arguments = [seconds, stack.users, stack.tokens, work.path, work.writes_in_ten, work.batch]
    arguments += [random.getrandbits(30), work.may_be_refused, work.kind, work.pause_ms, work.arrivals or ""]
    arguments += [work.write_path, work.amount, work.visit_path]
    report = output_of("wrk", *options, "-s", HERE / "requests.lua", server.url, "--", *arguments)
    run = json.loads(report.splitlines()[-1])
    require(run["broken"] == 0 and (run["refused"] == 0 or work.may_be_refused), f"errors in {work}: {run}")
    require(run["failed"] == 0, f"{run['failed']} answers were neither 200 nor 503 in {work}")
    with COUNTING:
        stack.acknowledged += (run["writes"] - run["refused"]) * work.batch * work.amount
        stack.in_doubt += run["timed_out"] * work.batch * work.amount
    rate = (run["requests"] - run["refused"]) * work.batch / run["seconds"]
    return Result(rate, run["p50"], run["p99"], run["slowest"], run["refused"], run["requests"], run["writes"])

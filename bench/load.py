"""The programs that make the load: wrk for Weekboard, pgbench and redis-benchmark for the baselines."""

import csv
import json
import random
import re
from dataclasses import dataclass
from pathlib import Path

from .stack import Server, Stack, output_of, require

HERE = Path(__file__).parent
CONNECTIONS = 64
RANKING = "/v1/boards/weekly/ranking"


@dataclass
class Result:
    """Events or requests a second, and latencies in milliseconds."""

    rate: float
    p50: float | None = None
    p99: float | None = None
    slowest: float = 0
    refused: int = 0
    requests: int = 0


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
    # A file of users who each write once, in place of random ones. The run ends early if they run out.
    writers: Path | None = None


MIXED = Work(writes_in_ten=1)


def wrk(stack: Stack, server: Server, work: Work, seconds: int) -> Result:
    time_to_answer = 1 if work.batch == 1 else 10
    options = ["-t1", f"-c{work.connections}", f"-d{seconds + time_to_answer}", "--timeout=30s"]
    arguments = [seconds, stack.users, stack.tokens, work.path, work.writes_in_ten, work.batch]
    arguments += [random.getrandbits(30), work.may_be_refused, work.kind, work.pause_ms, work.writers or ""]
    arguments += [work.write_path]
    report = output_of("wrk", *options, "-s", HERE / "requests.lua", server.url, "--", *arguments)
    run = json.loads(report.splitlines()[-1])
    require(run["broken"] == 0 and (run["refused"] == 0 or work.may_be_refused), f"errors in {work}: {run}")
    stack.acknowledged += (run["writes"] - run["refused"]) * work.batch
    stack.in_doubt += run["timed_out"] * work.batch
    rate = (run["requests"] - run["refused"]) * work.batch / run["seconds"]
    return Result(rate, run["p50"], run["p99"], run["slowest"], run["refused"], run["requests"])


def pgbench(stack: Stack, script: str, connections: int, events: int, seconds: int) -> Result:
    """Runs a baseline on the current week. `events` is how many each transaction writes."""
    period, label, groups = stack.sql(
        "SELECT id, label, total_groups FROM weekboard.board_periods WHERE board_id = 1 AND ends_at > now()"
    )
    variables = {"users": stack.users, "events": events, "period": period, "label": label, "groups": groups}
    postgres = Path((stack.folder / "postgres/cluster/postmaster.opts").read_text().split(' "')[0])
    report = output_of(
        postgres.with_name("pgbench"),
        *["-n", "-Mprepared", f"-c{connections}", f"-T{seconds}", "-f", HERE / "baselines" / script],
        *[f"-D{name}={value}" for name, value in variables.items()],
        *["-h", stack.folder / "postgres", "-U", "weekboard", "postgres"],
    )
    stack.acknowledged += events * int(re.findall(r"actually processed: (\d+)", report)[0])
    return Result(max(events, 1) * float(re.findall(r"tps = ([\d.]+)", report)[0]))


def fill_sorted_sets(stack: Stack) -> None:
    fill = """for user = 0, ARGV[1] - 1 do
        redis.call('ZADD', string.format('group:%012d', user / 30), math.random(1000), user)
    end"""
    output_of("redis-cli", "-p", stack.redis_port, "EVAL", fill, 0, stack.users)


def zrevrange(stack: Stack, seconds: int) -> Result:
    options = ["-h", "127.0.0.1", "-p", stack.redis_port, "-c", CONNECTIONS, "-n", 30_000 * seconds, "--csv"]
    command = ["ZREVRANGE", "group:__rand_int__", 0, 29, "WITHSCORES"]
    report = output_of("redis-benchmark", *options, "-r", stack.users // 30, *command)
    row = next(csv.DictReader(report.splitlines()))
    return Result(float(row["rps"]), float(row["p50_latency_ms"]), float(row["p99_latency_ms"]))

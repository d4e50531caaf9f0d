"""The fastest plain ways to do Weekboard's work, run by pgbench and redis-benchmark."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from .load import CONNECTIONS, HERE, Result
from .stack import Stack, output_of

TRIAL_SECONDS = 2


@dataclass(frozen=True)
class Statement:
    file: str
    # How many each transaction writes.
    events: int
    # The numbers of connections to try.
    pools: tuple[int, ...]

    def best_pool(self, stack: Stack) -> int:
        return max(self.pools, key=lambda connections: self.run(stack, connections, TRIAL_SECONDS).rate)

    def run(self, stack: Stack, connections: int, seconds: int) -> Result:
        period, label, groups = stack.sql(
            "SELECT id, label, total_groups FROM weekboard.board_periods WHERE board_id = 1 AND ends_at > now()"
        )
        # As literals: with pgbench's variables, which are text, PostgreSQL casts and plans again and again.
        values = {"users": str(stack.users), "period": period, "label": label, "groups": groups}
        script = stack.folder / self.file
        script.write_text(re.sub(r"{{(\w+)}}", lambda slot: values[slot[1]], (HERE / "sql" / self.file).read_text()))
        postgres = Path((stack.folder / "postgres/cluster/postmaster.opts").read_text().split(' "')[0])
        report = output_of(
            postgres.with_name("pgbench"),
            *["-n", "-Mprepared", f"-c{connections}", f"-T{seconds}", "-f", script],
            *["-h", stack.folder / "postgres", "-U", "weekboard", "postgres"],
        )
        stack.acknowledged += self.events * int(re.findall(r"actually processed: (\d+)", report)[0])
        return Result(max(self.events, 1) * float(re.findall(r"tps = ([\d.]+)", report)[0]))


UPSERT = Statement("upsert.sql", 1, (4, 16, CONNECTIONS))
BULK_UPSERT = Statement("bulk_upsert.sql", 1_000, (1, 2))
GROUP_QUERY = Statement("group.sql", 0, (4, 16, CONNECTIONS))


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

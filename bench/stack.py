"""The processes under test, and the data in them."""

import base64
import hmac
import json
import os
import random
import re
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

KEY = "bench"
# What any production database has tuned. The baselines run on the same server.
POSTGRES_SETTINGS = {"shared_buffers": "2GB", "max_wal_size": "4GB", "max_connections": "150"}
WITHOUT_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise SystemExit(f"failed: {otherwise}")


def wait_until(holds: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 300
    while not holds():
        require(time.monotonic() < deadline, f"gave up waiting until {what}")
        time.sleep(0.01)


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def peak_megabytes(process: subprocess.Popen[str]) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def token(user: int) -> str:
    def encode(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    signed = encode(b'{"alg":"HS256","typ":"JWT"}') + "." + encode(b'{"sub":"%d","exp":4102444800}' % user)
    return f"{signed}.{encode(hmac.digest(KEY.encode(), signed.encode(), 'sha256'))}"


@dataclass
class Server:
    process: subprocess.Popen[str]
    url: str

    def fetch(self, path: str, body: object = None, method: str | None = None) -> str:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Authorization": f"Bearer {KEY}"}, method=method)
        with WITHOUT_PROXY.open(request) as response:
            return str(response.read().decode())

    def call(self, path: str, body: object = None, method: str | None = None) -> Any:
        return json.loads(self.fetch(path, body, method))

    def metric(self, name: str) -> float:
        found = re.search(rf"^weekboard_{re.escape(name)} (\S+)", self.fetch("/metrics"), re.MULTILINE)
        return float(found[1]) if found else 0

    def reads_from(self, source: str) -> int:
        return int(self.metric(f'group_reads_total{{source="{source}"}}'))


class Stack(ExitStack):
    """A PostgreSQL, private unless its URL is given, and a Redis, with users 1 to `users`."""

    def __init__(self, binary: Path, users: int, url: str | None = None) -> None:
        super().__init__()
        self.users = users
        self.acknowledged = 0
        # Points whose requests timed out, which may have been stored all the same.
        self.in_doubt = 0
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="weekboard-bench-")))
        self.url = url
        # Citus warns of every view that it keeps on the coordinator, and of every connection that breaks.
        place = ["--database-url", url, "--log", "error"] if url else ["--data-dir", str(self.folder)]
        self.command = [str(binary), *place]
        # For the commands that start later. PostgreSQL is running by then, and does not inherit it.
        self.environment: dict[str, str] = {}
        self.tokens = self.folder / "tokens"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.redis_port = str(free.getsockname()[1])
        self.redis_url = f"redis://127.0.0.1:{self.redis_port}"
        for name in [name for name in os.environ if re.match("WEEKBOARD_|DATABASE_URL|REDIS_URL|PG", name)]:
            del os.environ[name]

    def tune_private_postgres(self) -> None:
        def has_stopped() -> bool:
            return not (self.folder / "postgres/cluster/postmaster.pid").exists()

        output_of(
            *self.command, "psql", "-X", *(f"-cALTER SYSTEM SET {k} = '{v}'" for k, v in POSTGRES_SETTINGS.items())
        )
        wait_until(has_stopped, "PostgreSQL stops")
        self.callback(wait_until, has_stopped, "PostgreSQL stops")

    def __enter__(self) -> Self:
        if self.url:
            output_of(*self.command, "migrate")
        else:
            self.tune_private_postgres()
        # A private PostgreSQL runs for as long as this session is open.
        session = [*self.command, "psql", "-XqAt", "-F", " ", "-v", "ON_ERROR_STOP=1"]
        self.psql = self.enter_context(
            subprocess.Popen(session, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        )
        self.start_redis()
        self.tokens.write_text("".join(f"{token(user)}\n" for user in range(1, self.users + 1)))
        return self

    def sql(self, statements: str) -> list[str]:
        """The words of what the statements return."""
        assert self.psql.stdin
        assert self.psql.stdout
        self.psql.stdin.write(f"{statements};\n\\echo END\n")
        words: list[str] = []
        while (line := self.psql.stdout.readline()) != "END\n":
            require(line != "", statements)
            words += line.split()
        return words

    @contextmanager
    def slow_disk(self) -> Iterator[None]:
        """Adds a millisecond to each flush of the write-ahead log, about as network storage does."""
        self.sql("ALTER SYSTEM SET commit_siblings = 0; ALTER SYSTEM SET commit_delay = 1000; SELECT pg_reload_conf()")
        yield
        self.sql("ALTER SYSTEM RESET commit_delay; SELECT pg_reload_conf()")

    def postgres_cpu_seconds(self) -> float:
        """Of the processes that are running now."""
        pid = (self.folder / "postgres/cluster/postmaster.pid").read_text().split()[0]
        seconds = 0.0
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            with suppress(OSError):
                seconds += int(Path(f"/proc/{child}/schedstat").read_text().split()[0]) / 1e9
        return seconds

    def variables(self) -> dict[str, str]:
        return {**os.environ, **self.environment}

    def start_redis(self) -> None:
        command = ["redis-server", "--bind", "127.0.0.1", "--port", self.redis_port, "--save", ""]
        self.redis = self.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=self.folder))
        self.callback(self.redis.kill)
        ping = ["redis-cli", "-p", self.redis_port, "PING"]
        wait_until(lambda: subprocess.run(ping, capture_output=True, check=False).returncode == 0, "Redis starts")

    @contextmanager
    def serve(self, *flags: str) -> Iterator[Server]:
        settings = ["--listen", "127.0.0.1:0", "--admin-key", KEY, "--jwt-secret", KEY, "--log", "error"]
        with subprocess.Popen(
            [*self.command, "serve", *settings, *flags], stdout=subprocess.PIPE, text=True, env=self.variables()
        ) as process:
            try:
                assert process.stdout
                yield Server(process, next(word for word in process.stdout.readline().split() if "://" in word))
            finally:
                process.terminate()

    def time_command(self, *arguments: str) -> tuple[float, float]:
        """Runs one of Weekboard's commands, and returns its seconds and its peak megabytes."""
        started, peak = time.monotonic(), 0.0
        with subprocess.Popen(
            [*self.command, *arguments], stdout=subprocess.DEVNULL, text=True, env=self.variables()
        ) as process:
            while process.poll() is None:
                peak = max(peak, peak_megabytes(process))
                time.sleep(0.02)
        require(process.returncode == 0, " ".join(arguments))
        return time.monotonic() - started, peak

    def import_events(
        self, events: Iterable[tuple[int, int]], period: str = "current", board: str = "weekly", kind: str = "xp"
    ) -> tuple[float, float]:
        """Imports one event for each pair of user and amount."""
        path, run = self.folder / "events.csv", random.getrandbits(30)
        with path.open("w") as file:
            file.write("event_id,user_id,kind,amount\n")
            for row, (user, amount) in enumerate(events):
                file.write(f"{run}-{row},{user},{kind},{amount}\n")
                self.acknowledged += amount
        return self.time_command("import", str(path), "--board", board, "--period", period)

    def populate(self, period: str, board: str = "weekly", kind: str = "xp") -> tuple[float, float]:
        """Gives every user some points. They arrive in random order, so no group lies together on disk."""
        users = random.sample(range(1, self.users + 1), self.users)
        cost = self.import_events(((user, random.randint(1, 1_000)) for user in users), period, board, kind)
        self.sql("VACUUM ANALYZE; CHECKPOINT")
        return cost

    def check_totals(self, boards: Sequence[str] = ("weekly",)) -> None:
        """Each event must have counted on exactly one of these boards."""
        names = ", ".join(f"'{board}'" for board in boards)
        points = self.sql(f"SELECT sum(total_points)::bigint FROM weekboard.group_stats WHERE board IN ({names})")
        extra = int(points[0]) - self.acknowledged
        require(0 <= extra <= self.in_doubt, f"{self.acknowledged} points were acknowledged, {points[0]} stored")
        doubtful = f", and {extra:,} of the {self.in_doubt:,} that timed out" if self.in_doubt else ", and no others"
        print(f"The standings hold the {self.acknowledged:,} points that were acknowledged{doubtful}.")

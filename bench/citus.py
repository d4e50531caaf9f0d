"""The ledger on a Citus coordinator with two workers: what it costs, and what crashes do to it.

The `postgres` on the PATH must have Citus installed.
"""

import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from urllib.error import HTTPError

from .load import Work, wrk
from .stack import Server, Stack, output_of, require, wait_until

SETTINGS = """
    shared_preload_libraries = citus
    citus.enable_statistics_collection = off
    citus.shard_count = 4
    citus.recover_2pc_interval = '2s'
    listen_addresses = '127.0.0.1'
    unix_socket_directories = ''
    shared_buffers = 512MB
    max_connections = 200
"""
PREPARED = "SELECT count(*) FROM pg_prepared_xacts"
CRASHES, CLIENTS = 12, 4


def signal_all(pids: list[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class Node:
    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.folder, self.url = folder, f"postgres://postgres@127.0.0.1:{self.port}/postgres?sslmode=disable"
        self.run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync")
        with (folder / "postgresql.conf").open("a") as settings:
            settings.write(f"{SETTINGS}port = {self.port}\n")
        self.start()

    def run(self, program: str, *arguments: str) -> None:
        user = "postgres" if os.geteuid() == 0 else None
        command = [program, "-D", str(self.folder), *arguments]
        environment = {**os.environ, "HOME": str(self.folder.parent)}
        subprocess.run(command, check=True, user=user, cwd="/", env=environment, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        self.run("pg_ctl", "-l", str(self.folder / "log"), "start")

    def sql(self, statement: str) -> str:
        return output_of("psql", "-XqAt", "-c", statement, self.url)

    def crash_and_start(self, workers: list["Node"]) -> None:
        """Kills it while a commit is between its two phases."""
        pid = int((self.folder / "postmaster.pid").read_text().split()[0])
        for tries in itertools.count():
            require(tries < 1_000, "no commit was caught midway")
            os.kill(pid, signal.SIGSTOP)
            pids = [*map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()), pid]
            signal_all(pids, signal.SIGSTOP)
            if any(worker.sql(PREPARED) != "0" for worker in workers if worker is not self):
                break
            signal_all(pids, signal.SIGCONT)
            time.sleep(0.05)
        signal_all(pids, signal.SIGKILL)
        wait_until(lambda: not any(Path(f"/proc/{victim}/cwd").exists() for victim in pids), "its processes end")
        (self.folder / "postmaster.pid").unlink()
        self.start()


@contextmanager
def cluster() -> Iterator[list[Node]]:
    """The coordinator, and then its workers."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="weekboard-citus-")))
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        nodes = []
        for name in ("coordinator", "worker-1", "worker-2"):
            nodes.append(Node(folder / name))
            cleanup.callback(nodes[-1].run, "pg_ctl", "stop", "--mode=immediate")
            nodes[-1].sql("CREATE EXTENSION citus")
        for worker in nodes[1:]:
            nodes[0].sql(f"SELECT citus_add_node('127.0.0.1', {worker.port})")
        yield nodes


def run(binary: Path, users: int, seconds: int) -> None:
    with cluster() as nodes, Stack(binary, users, nodes[0].url) as stack:
        stack.populate("current")
        measure(stack, "On the coordinator alone", seconds)
        events = stack.sql("SELECT count(*) FROM weekboard.activity")[0]
        print(f"Distributing {int(events):,} events: {stack.time_command('migrate', '--distribute')[0]:.1f} s.")
        measure(stack, "Distributed", seconds)
        stack.check_totals()
        before = total(nodes[0])
        with stack.serve() as server:
            sent = crashes(stack, server, nodes)
        require(total(nodes[0]) - before == sent, "the ledger does not hold what was acknowledged")
        stack.time_command("verify")
        print(f"{CRASHES} crashes: {sent:,} events acknowledged, each stored and scored once.")


def total(coordinator: Node) -> int:
    coordinator.sql("SELECT recover_prepared_transactions()")
    return int(coordinator.sql("SELECT count(*) FROM weekboard.activity"))


def measure(stack: Stack, name: str, seconds: int) -> None:
    with stack.serve() as server:
        single = wrk(stack, server, Work(10), seconds).rate
        batches = wrk(stack, server, Work(10, batch=1_000, connections=8), seconds).rate
    events = int(stack.sql("SELECT count(*) FROM weekboard.activity")[0])
    elapsed, _ = stack.time_command("rebuild", "--from", "current")
    print(f"{name}: {single:,.0f} single events/s, {batches:,.0f} in batches, {events / elapsed:,.0f} rebuilt.")


def crashes(stack: Stack, server: Server, nodes: list[Node]) -> int:
    """Kills each node in turn while clients write and retry. Returns the events sent."""
    over = Event()

    def send() -> int:
        sent = 0
        while not over.is_set():
            events = [
                {"event_id": random.getrandbits(60), "user_id": random.randint(1, stack.users)} for _ in range(20)
            ]
            wait_until(partial(is_stored, server, events), "a batch is stored")
            sent += len(events)
        return sent

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(send) for _ in range(CLIENTS)]
        try:
            for node in itertools.islice(itertools.cycle(nodes), CRASHES):
                time.sleep(1)
                require(not any(client.done() for client in clients), "a client gave up")
                node.crash_and_start(nodes[1:])
                # Beside the clients, and before Citus has recovered by itself.
                stack.time_command("verify")
        finally:
            over.set()
            sent = sum(client.result() for client in clients)
    return sent


def is_stored(server: Server, events: object) -> bool:
    try:
        return bool(server.call("/v1/events", events))
    except HTTPError as refusal:
        require(refusal.code == 503, f"a batch was answered with {refusal.code}")
        return False

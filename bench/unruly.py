"""What one client's worst does to the others."""

import random
import resource
import socket
import time
import urllib.error
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

from .load import RANKING, Work, wrk
from .stack import KEY, Server, Stack, peak_megabytes, require, wait_until

STREAMS = 20_000
MEMORY_CAP = 1 << 30
SECONDS = 5


def run(stack: Stack) -> None:
    with stack.serve() as server:
        many_kinds(stack, server)
        for number in range(99):
            server.call(f"/v1/boards/board-{number}", {"expected_players": stack.users, "auto_split": False}, "PUT")
        erasures(stack, server)
        for events in (10_000, 4_900):
            many_boards(stack, server, events)
        for number in range(99):
            server.fetch(f"/v1/boards/board-{number}", method="DELETE")
    with stack.serve() as server:
        stalled_streams(stack, server)


def post(stack: Stack, server: Server, events: list[dict[str, object]]) -> int:
    """Sends events of one point each, and returns the status."""
    try:
        server.call("/v1/events", [{"event_id": random.getrandbits(60), **event} for event in events])
    except urllib.error.HTTPError as refusal:
        require(refusal.code == 422, f"status {refusal.code}: {refusal.read()!r}")
        return refusal.code
    stack.acknowledged += len(events)
    return 200


def beside_a_bystander(stack: Stack, server: Server, request: Callable[[], int]) -> str:
    with ThreadPoolExecutor() as pool:
        started, unruly, slowest = time.monotonic(), pool.submit(request), 0.0
        while not unruly.done():
            sent = time.monotonic()
            post(stack, server, [{"user_id": "bystander"}])
            slowest = max(slowest, time.monotonic() - sent)
        elapsed = time.monotonic() - started
        return f"{unruly.result()} after {elapsed:.1f} s; another user's slowest write took {slowest * 1000:.0f} ms."


def many_kinds(stack: Stack, server: Server) -> None:
    def send() -> int:
        return post(stack, server, [{"user_id": "many", "kind": f"{random.getrandbits(60)}"} for _ in range(10_000)])

    send()
    print(f"A user with 10,000 kinds sends 10,000 more: {beside_a_bystander(stack, server, send)}", flush=True)


def many_boards(stack: Stack, server: Server, events: int) -> None:
    outcome = beside_a_bystander(stack, server, lambda: post(stack, server, [{"user_id": n} for n in range(events)]))
    print(f"{events:,} events that count on 100 boards: {outcome}", flush=True)


def erasures(stack: Stack, server: Server) -> None:
    over = Event()

    def erase() -> int:
        erased = 0
        while not over.is_set():
            server.fetch(f"/v1/users/gone-{erased}", method="DELETE")
            erased += 1
        return erased

    alone = wrk(stack, server, Work(10), SECONDS).rate
    with ThreadPoolExecutor() as pool:
        erasing = pool.submit(erase)
        try:
            beside = wrk(stack, server, Work(10), SECONDS).rate
        finally:
            over.set()
    print(f"100 boards: {alone:,.0f} writes/s alone, {beside:,.0f} beside {erasing.result()} erasures.", flush=True)


def stalled_streams(stack: Stack, server: Server) -> None:
    """Each is of a group of 1,000 with profiles of 1 KiB, and is never read."""
    server.call("/v1/boards/wide", {"group_size": None}, "PUT")
    post(stack, server, [{"user_id": f"wide-{user}"} for user in range(1_000)])
    for user in range(1_000):
        server.fetch(f"/v1/users/wide-{user}/profile", {"bio": "x" * 1_000}, "PUT")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    count = min(STREAMS, most_files - 100)

    request = f"GET /v1/boards/wide/ranking/stream?limit=1000&user_id=1 HTTP/1.1\r\nAuthorization: Bearer {KEY}\r\n\r\n"
    with ExitStack() as streams:
        for _ in range(count):
            stream = streams.enter_context(socket.socket())
            stream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
            stream.connect(("127.0.0.1", int(server.url.rsplit(":")[-1])))
            stream.sendall(request.encode())
            require(b" 200 " in stream.recv(16), "a stream was refused")
        wait_until(lambda: f"weekboard_streams {count}\n" not in server.fetch("/metrics"), "stalled streams are closed")
        server.call(f"{RANKING}?user_id=1")
        peak = peak_megabytes(server.process)
    require(peak * 1e6 < MEMORY_CAP, f"the server took {peak:.0f} MB")
    print(f"{count:,} streams of 1 MB that are never read: the server answers, in {peak:.0f} MB.")

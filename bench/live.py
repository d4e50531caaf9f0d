"""Two instances and Redis: how soon one shows what the other took, and what open streams cost."""

import random
import resource
import selectors
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from .load import MIXED, RANKING, wrk
from .stack import Server, Stack, output_of, peak_megabytes, require, token, wait_until

STREAMS = 10_000
SECONDS = 10


def run(stack: Stack) -> None:
    with stack.serve("--redis-url", stack.redis_url) as one, stack.serve("--redis-url", stack.redis_url) as other:
        for state in ["up", "flushed", "killed"]:
            with ThreadPoolExecutor() as pool:
                load = pool.submit(wrk, stack, one, MIXED, SECONDS)
                delays: list[tuple[float, float]] = []
                while not load.done():
                    if state == "flushed":
                        output_of("redis-cli", "-p", stack.redis_port, "FLUSHALL")
                    if state == "killed" and len(delays) == 3:
                        stack.redis.kill()
                    delays.append(delay(one, other))
                load.result()
            stack.acknowledged += len(delays)
            read, streamed = (1_000 * max(column) for column in zip(*delays, strict=True))
            print(
                f"Redis {state}: the slowest of {len(delays)} events showed in {read:.0f} ms, "
                f"on a stream in {streamed:.0f} ms."
            )
    stack.start_redis()
    with stack.serve("--redis-url", stack.redis_url) as server:
        hold_streams(stack, server)


def open_stream(server: Server, user: int) -> socket.socket:
    stream = socket.create_connection(("127.0.0.1", int(server.url.rsplit(":")[-1])), timeout=30)
    stream.sendall(f"GET {RANKING}/stream?access_token={token(user)} HTTP/1.1\r\nHost: bench\r\n\r\n".encode())
    read_until(stream, b"event: ranking")
    return stream


def read_until(stream: socket.socket, wanted: bytes) -> None:
    received = b""
    while wanted not in received:
        more = stream.recv(65_536)
        require(more != b"", f"a stream ended with {received!r}")
        received += more


def delay(one: Server, other: Server) -> tuple[float, float]:
    """Seconds from one's acknowledging a new user until the other, its cache warm, shows them."""
    user = random.randrange(10**9, 10**15)
    with open_stream(other, user) as stream:
        one.call("/v1/events", {"event_id": "probe", "user_id": user})
        acknowledged = time.monotonic()
        wait_until(lambda: other.call(f"{RANKING}?user_id={user}")["me"]["points"] == 1, "the event shows")
        read = time.monotonic() - acknowledged
        read_until(stream, b'"user_id":"%d","points":1}' % user)
        return read, time.monotonic() - acknowledged


def hold_streams(stack: Stack, server: Server) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as streams, selectors.DefaultSelector() as selector, ThreadPoolExecutor() as pool:
        for user in range(1, STREAMS + 1):
            selector.register(streams.enter_context(open_stream(server, user)), selectors.EVENT_READ)
        load, updates = pool.submit(wrk, stack, server, MIXED, SECONDS), 0
        while not load.done():
            for ready, _ in selector.select(0.1):
                assert isinstance(ready.fileobj, socket.socket)
                updates += ready.fileobj.recv(65_536).count(b"event: ranking")
        load.result()
        print(f"{STREAMS:,} streams under load: {updates:,} updates in {peak_megabytes(server.process):.0f} MB.")

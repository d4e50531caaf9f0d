"""How long writes wait while their period is regrouped, split and rebuilt."""

import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event

from .load import RANKING
from .stack import Server, Stack, require, wait_until

WRITERS = 4
SUNDAY = 6


def run(stack: Stack) -> None:
    with stack.serve() as server:

        def groups() -> int:
            return int(server.call(f"{RANKING}?user_id=1&limit=1")["group"]["total_groups"])

        def do(jobs: str, order: dict[str, object]) -> None:
            job = f"/v1/jobs/{server.call(f'/v1/boards/weekly/{jobs}', order)['id']}"
            while (state := server.call(job)["state"]) in ("queued", "running"):
                time.sleep(0.2)
            require(state == "done", f"{job} failed")

        # So few that the period splits by itself afterwards.
        few = groups() // 3
        beside_writes(stack, server, "Regroup", lambda: do("regroups", {"period": "current", "total_groups": few}))
        if datetime.now(UTC).weekday() == SUNDAY:
            print("Split: not measured, because no week splits on its last day.")
        else:
            beside_writes(stack, server, "Split", lambda: wait_until(lambda: groups() > few, "the period splits"))
        events = int(stack.sql("SELECT count(*) FROM weekboard.activity")[0])
        order: dict[str, object] = {"from": "current", "to": "current"}
        beside_writes(stack, server, f"Rebuild from {events:,} events", lambda: do("rebuilds", order))
        wait_until(lambda: stack.sql("SELECT count(*) FROM weekboard.board_periods") == ["1"], "old rows are swept")


def beside_writes(stack: Stack, server: Server, name: str, work: Callable[[], None]) -> None:
    over = Event()

    def write() -> list[float]:
        waits = []
        while not over.is_set():
            sent = time.monotonic()
            server.call("/v1/events", {"event_id": random.getrandbits(60), "user_id": random.randint(1, stack.users)})
            waits.append(time.monotonic() - sent)
        return waits

    with ThreadPoolExecutor() as pool:
        started, writers = time.monotonic(), [pool.submit(write) for _ in range(WRITERS)]
        try:
            work()
        finally:
            over.set()
    elapsed, waits = time.monotonic() - started, [wait for writer in writers for wait in writer.result()]
    stack.acknowledged += len(waits)
    print(
        f"{name}: {elapsed:.0f} s beside {len(waits) / elapsed:,.0f} writes/s, the slowest {max(waits) * 1000:.0f} ms.",
        flush=True,
    )

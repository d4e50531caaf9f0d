"""Load for a long time, and too much of it."""

from .load import CONNECTIONS, MIXED, Work, wrk
from .stack import Stack, peak_megabytes

HOUSEKEEPING = """
    SELECT count(*), pg_total_relation_size('weekboard.changes') / 1000000,
           (SELECT sum(autovacuum_count) FROM pg_stat_user_tables),
           (pg_control_checkpoint()).redo_lsn
    FROM weekboard.changes"""


def soak(stack: Stack) -> None:
    print(
        "| Minute | Requests/s | p99 ms | MB | Log rows | Log MB | Autovacuums | Last checkpoint |\n" + "|---" * 8 + "|"
    )
    with stack.serve() as server:
        for minute in range(1, 11):
            result = wrk(stack, server, MIXED, 60)
            cells = [f"{minute}", f"{result.rate:,.0f}", f"{result.p99:.1f}", f"{peak_megabytes(server.process):.0f}"]
            print(f"| {' | '.join(cells + stack.sql(HOUSEKEEPING))} |", flush=True)


def overload(stack: Stack) -> None:
    """Ten times the connections that keep the writers busy, none of them backing off."""
    for batch, connections in [(1, 10 * CONNECTIONS), (1_000, 10 * CONNECTIONS), (10_000, CONNECTIONS)]:
        with stack.serve() as server:
            result = wrk(stack, server, Work(10, batch, connections=connections, may_be_refused=True), 20)
            print(
                f"{connections} connections, {batch:,} events a request: {result.rate:,.0f} events/s stored, "
                f"{result.refused:,} requests refused, p50 {result.p50:.0f} ms, "
                f"{peak_megabytes(server.process):.0f} MB."
            )

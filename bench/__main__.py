import argparse
from pathlib import Path

from . import endurance, live, table, unruly
from .stack import Stack


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("binary", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("suite", nargs="?", default="table", choices=["table", "soak", "overload", "live", "unruly"])
    parser.add_argument("--users", type=int, nargs="+", help="default: 100000 1000000 for table, else one of them")
    parser.add_argument("--seconds", type=int, default=10, help="of each run in the table (default: 10)")
    arguments = parser.parse_args()

    if arguments.suite == "table":
        table.run(arguments.binary, arguments.users or [100_000, 1_000_000], arguments.seconds)
        return
    suites = {
        "soak": (endurance.soak, 1_000_000),
        "overload": (endurance.overload, 100_000),
        "live": (live.run, 100_000),
        "unruly": (unruly.run, 100_000),
    }
    suite, users = suites[arguments.suite]
    with Stack(arguments.binary, (arguments.users or [users])[0]) as stack:
        stack.populate("current")
        suite(stack)
        stack.check_totals()


main()

import argparse
from pathlib import Path

from . import citus, endurance, features, feed, instances, live, monday, pruning, table, turn, unruly, weeks
from .stack import Stack


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("binary", type=Path, help=argparse.SUPPRESS)
    names = ["table", "monday", "instances", "turn", "weeks", "features", "feed", "pruning"]
    names += ["soak", "overload", "live", "unruly", "citus"]
    parser.add_argument("suite", nargs="?", default="table", choices=names)
    parser.add_argument(
        "--users",
        type=int,
        nargs="+",
        help="default: 100000 1000000 for table, monday and instances, 20000 in a usual week for weeks, "
        "else one of the first two",
    )
    parser.add_argument("--seconds", type=int, help="of each run (default: 5, and 4 for monday, turn and features)")
    parser.add_argument("--against", type=Path, metavar="REV", help="for table: a release to compare with")
    arguments = parser.parse_args()

    sizes = arguments.users or [100_000, 1_000_000]
    if arguments.suite == "table":
        table.run(arguments.binary, arguments.against, sizes, arguments.seconds or 5)
        return
    if arguments.suite == "monday":
        monday.run(arguments.binary, sizes, arguments.seconds or 4)
        return
    if arguments.suite == "instances":
        instances.run(arguments.binary, sizes, arguments.seconds or 5)
        return
    if arguments.suite == "citus":
        citus.run(arguments.binary, (arguments.users or [100_000])[0], arguments.seconds or 5)
        return
    if arguments.suite == "turn":
        turn.run(arguments.binary, (arguments.users or [1_000_000])[0], arguments.seconds or 4)
        return
    if arguments.suite == "features":
        features.run(arguments.binary, (arguments.users or [1_000_000])[0], arguments.seconds or 4)
        return
    if arguments.suite == "feed":
        feed.run(arguments.binary, (arguments.users or [1_000_000])[0])
        return
    if arguments.suite == "pruning":
        pruning.run(arguments.binary, (arguments.users or [100_000])[0])
        return
    if arguments.suite == "weeks":
        weeks.run(arguments.binary, (arguments.users or [20_000])[0])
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

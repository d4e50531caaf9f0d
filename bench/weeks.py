"""Seven uneven weeks on a plain, a wave, a league and a segmented board: whom players meet, and how close it is."""

import csv
import random
import statistics
import subprocess
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from .clock import FakeClock, coming_monday
from .compared import post_all
from .crowd import HOUR, SUNDAY, WEEK, Crowd, Lesson
from .leagues import GROUP_SIZE, IN_LEAGUES, IN_WAVES, is_settled, last_week_is_final, regions
from .stack import Server, Stack, require, wait_until

SEED = 1
# Each week's players, as a share of the first's: a spike in the fourth, and a holiday in the sixth.
CROWDS = [1, 1, 1, 3, 1.2, 0.6, 1.1]
BOARDS: dict[str, Mapping[str, object]] = {
    "plain": {"group_size": GROUP_SIZE},
    "waves": IN_WAVES,
    "leagues": IN_LEAGUES,
    "segments": IN_LEAGUES | {"segment_by": "region"},
}
WITH_LEAGUES = ["leagues", "segments"]
LEAST_MEAN, GREATEST_MEAN = 14, 60
BATCH = 1_000
# In minutes.
GRACE = 10
LOOK_AFTER = 10
# The minutes at which the clock stops: each one while early players are watched, and then every other hour.
STOPS = [*range(HOUR + LOOK_AFTER), *range(2 * HOUR - 1, WEEK, 2 * HOUR)]

# A segment's name and a league's, each empty where there is none, and a group's id.
Group = tuple[str, str, int]


@dataclass
class Findings:
    """Of one board, over all weeks. The first three have an item for each player and week."""

    rivals: list[int] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    leads: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)


@dataclass
class Week:
    monday: datetime
    lessons: list[Lesson]
    # The places on each board that players left when their provisional league came out otherwise.
    vacated: defaultdict[str, Counter[Group]] = field(default_factory=lambda: defaultdict(Counter))

    def at(self, minute: int) -> datetime:
        return self.monday + timedelta(minutes=minute)


class Season:
    def __init__(self, server: Server, clock: FakeClock, regions: list[str]) -> None:
        self.server = server
        self.regions = regions
        self.clock = clock
        self.findings = {board: Findings() for board in BOARDS}

    def ranking(self, board: str, user: int) -> Any:
        return self.server.call(f"/v1/boards/{board}/ranking?user_id={user}&limit=1")

    def play(self, week: Week, before: Week | None) -> None:
        """Plays a week, and with it the grace and the close of the one before."""
        due: defaultdict[int, list[dict[str, object]]] = defaultdict(list)
        for source, start in [(week, 0), *([(before, WEEK)] if before else [])]:
            for lesson in source.lessons:
                due[lesson.sent - start].append(event_of(source, lesson))
        joined: defaultdict[int, list[int]] = defaultdict(list)
        # Reversed, so that each player's first lesson is the one that stays.
        for user, minute in {lesson.user: lesson.sent for lesson in reversed(week.lessons)}.items():
            joined[minute].append(user)

        for last, stop in zip([-1, *STOPS], STOPS, strict=False):
            if stop == GRACE:
                self.close_last_week(week, [user for minute in range(GRACE) for user in joined[minute]])
            self.clock.set(week.at(stop))
            self.send([event for minute in range(last + 1, stop + 1) for event in due[minute]])
            if stop < SUNDAY:
                self.await_split(sum(len(users) for minute, users in joined.items() if minute <= stop))
            if stop < HOUR + LOOK_AFTER:
                for board, findings in self.findings.items():
                    for user in joined[stop - LOOK_AFTER]:
                        findings.rivals.append(self.ranking(board, user)["group"]["players"] - 1)

    def send(self, events: list[dict[str, object]]) -> None:
        for start in range(0, len(events), BATCH):
            batch = events[start : start + BATCH]
            receipt = self.server.call("/v1/events", batch)
            require(receipt["accepted"] == len(batch) and receipt["late"] == 0, f"a batch got {receipt}")

    def await_split(self, players: int) -> None:
        """Background work runs in real time, of which these weeks would leave it too little."""

        def has_room() -> bool:
            return bool(players <= (GREATEST_MEAN + 1) * self.ranking("plain", 0)["group"]["total_groups"])

        wait_until(has_room, "the plain board splits")

    def close_last_week(self, week: Week, early_players: list[int]) -> None:
        def groups(board: str) -> list[Group]:
            rankings = (self.ranking(board, user) for user in early_players)
            return [(own["group"].get("segment", ""), own["league"]["name"], own["group"]["id"]) for own in rankings]

        provisional = {board: groups(board) for board in WITH_LEAGUES}
        self.clock.set(week.at(GRACE))
        wait_until(lambda: all(last_week_is_final(self.server, board) for board in BOARDS), "last week is final")
        wait_until(lambda: all(is_settled(self.server, board) for board in WITH_LEAGUES), "the leagues are settled")
        for board, before in provisional.items():
            week.vacated[board].update(old for old, new in zip(before, groups(board), strict=True) if old != new)

    def judge(self, week: Week, board: str) -> None:
        label = f"{week.monday:%G-W%V}"
        export = self.server.fetch(f"/v1/boards/{board}/standings?period={label}&final=true&format=csv")
        groups: defaultdict[Group, list[int]] = defaultdict(list)
        missing: Counter[int] = Counter()
        for lesson in week.lessons:
            missing[lesson.user] += lesson.points
        for row in csv.DictReader(export.splitlines()):
            segment = self.regions[int(row["user_id"])] if board == "segments" else ""
            require(row.get("segment", "") == segment, f"{board} {label} has {row} in another segment")
            groups[segment, row.get("league", ""), int(row["group_id"])].append(int(row["points"]))
            missing[int(row["user_id"])] -= int(row["points"])
        require(not any(missing.values()), f"{board} {label} does not hold the points that were sent")
        require(len({group for *_, group in groups}) == len(groups), f"{board} {label} has a mixed group")

        findings, sizes = self.findings[board], Counter({group: len(points) for group, points in groups.items()})
        for points in groups.values():
            findings.sizes += [len(points)] * len(points)
            findings.leads += [max(points) / own for own in points]
        mean = sizes.total() / len(sizes)
        findings.means.append(mean)
        if board == "plain":
            require(LEAST_MEAN <= mean <= GREATEST_MEAN, f"the mean group of {board} {label} has {mean:.1f} players")
        else:
            require_full(sizes + week.vacated[board], f"{board} {label}")


def event_of(week: Week, lesson: Lesson) -> dict[str, object]:
    taken = week.at(lesson.taken).isoformat()
    return {"event_id": taken, "user_id": lesson.user, "amount": lesson.points, "occurred_at": taken}


def require_full(places: Counter[Group], where: str) -> None:
    last = {(segment, league): group for segment, league, group in sorted(places)}
    wrong = {
        (segment, league, group): count
        for (segment, league, group), count in places.items()
        if count > GROUP_SIZE or (count < GROUP_SIZE and group != last[segment, league])
    }
    require(not wrong, f"these groups of {where} did not give out {GROUP_SIZE} places: {wrong}")


def run(binary: Path, users: int) -> None:
    crowd, monday = Crowd(SEED), coming_monday() + timedelta(weeks=1)
    sizes = [round(share * users) for share in CROWDS]
    # An empty week follows, in whose grace the last one gets its offline lessons and closes.
    weeks = [Week(monday + timedelta(weeks=number), crowd.next_week(size)) for number, size in enumerate([*sizes, 0])]
    with Stack(binary, users) as stack:
        clock = FakeClock(stack.folder)
        clock.set(monday - timedelta(days=1))
        stack.environment = clock.environment(at_once=True)
        with stack.serve() as server:
            server.fetch("/v1/boards/weekly", method="DELETE")
            for board, settings in BOARDS.items():
                server.call(f"/v1/boards/{board}", {**settings, "close_after": 60 * GRACE}, "PUT")
            season = Season(server, clock, regions(len(crowd.keenness), random.Random(SEED)))
            items = [{"user_id": user, "attributes": {"region": own}} for user, own in enumerate(season.regions)]
            post_all(server, "/v1/profiles", items)
            season.play(weeks[0], None)
            for size, before, week in zip(sizes, weeks, weeks[1:], strict=False):
                # Autovacuum, too, would have had a week.
                stack.sql("ANALYZE")
                season.play(week, before)
                for board in BOARDS:
                    season.judge(before, board)
                print(
                    f"{before.monday:%G-W%V}: {size:,} players, {len(before.lessons):,} events, "
                    f"{before.vacated['leagues'].total()} places vacated.",
                    flush=True,
                )
        verified = subprocess.run([*stack.command, "verify"], env=stack.variables(), check=False)
        require(verified.returncode == 0, "verify found differences")
    report([season.findings[board] for board in BOARDS], sizes)


def report(boards: list[Findings], sizes: list[int]) -> None:
    def middle(values: list[int]) -> str:
        least, *_, most = (round(cut) for cut in statistics.quantiles(values, n=100, method="inclusive"))
        return f"{least}" if least == most else f"{least} to {most}"

    rows = {
        "Median rivals ten minutes after joining, in Monday's first hour": [
            f"{statistics.median(board.rivals):.0f}" for board in boards
        ],
        "98% of players are in groups of": [middle(board.sizes) for board in boards],
        **{
            f"Mean group in week {number + 1}, of {size:,} players": [f"{board.means[number]:.1f}" for board in boards]
            for number, size in enumerate(sizes)
        },
        "The winner's points over a player's, median": [f"{statistics.median(board.leads):.1f}" for board in boards],
    }
    print("\n| | Plain | Waves, K = 1 | Leagues in waves | Those in 60 segments |\n" + "|---" * 5 + "|")
    for name, cells in rows.items():
        print(f"| {' | '.join([name, *cells])} |")

"""A seeded crowd of players, and the lessons that they take in a week."""

import math
import random
from dataclasses import dataclass

# Times are minutes since Monday 00:00.
HOUR = 60
DAY = 24 * HOUR
WEEK = 7 * DAY
SUNDAY = 6 * DAY
# The shares of a week's players who played last week, and who are back from a break, if there are that many.
STAYING = 0.7
BACK = 0.1
# The chance that a player of median keenness is waiting for the week to begin.
WAITING = 0.02
# Phones that were offline on Sunday evening report it in the first minutes of Monday.
OFFLINE = 0.03


@dataclass(frozen=True)
class Lesson:
    sent: int
    taken: int
    user: int
    points: int


class Crowd:
    """Each player has a log-normal keenness for life. The keener start earlier, play more, and return more often."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.keenness: list[float] = []
        self.players: list[int] = []

    def next_week(self, size: int) -> list[Lesson]:
        """The lessons of that many players, in the order in which they are sent."""
        resting = sorted(set(range(len(self.keenness))) - set(self.players))
        self.players = self.keenest(self.players, STAYING * size) + self.keenest(resting, BACK * size)
        while len(self.players) < size:
            self.players.append(len(self.keenness))
            self.keenness.append(self.random.lognormvariate(0, 1))
        lessons = [lesson for user in self.players for lesson in self.lessons_of(user)]
        # Within a minute, ids must not decide who comes first: older players have the lower ones.
        self.random.shuffle(lessons)
        return sorted(lessons, key=lambda lesson: lesson.sent)

    def keenest(self, users: list[int], count: float) -> list[int]:
        """A sample weighted by keenness."""
        return sorted(users, key=lambda user: self.random.expovariate(self.keenness[user]))[: int(count)]

    def lessons_of(self, user: int) -> list[Lesson]:
        keenness = self.keenness[user]
        if self.random.random() < WAITING * keenness:
            first = self.random.randrange(HOUR)
        else:
            first = HOUR + int((SUNDAY - HOUR) * self.random.betavariate(1, 1 + keenness))
        # One event stands for a day's play, which keeps the run short.
        days = [day for day in range(first // DAY + 1, 7) if self.random.random() < keenness / (1 + keenness)]
        lessons = []
        for taken in [first, *(day * DAY + self.random.randrange(DAY) for day in days)]:
            is_offline = taken >= WEEK - 6 * HOUR and self.random.random() < OFFLINE
            points = math.ceil(20 * math.sqrt(keenness) * self.random.lognormvariate(0, 0.6))
            lessons.append(Lesson(WEEK + self.random.randrange(5) if is_offline else taken, taken, user, points))
        return lessons

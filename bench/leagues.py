"""The league board that the scenarios measure, and how to tell that its turn is over."""

import random

from .stack import Server

GROUP_SIZE = 30
NAMES = ["bronze", "silver", "gold", "sapphire", "ruby", "emerald", "amethyst", "pearl", "obsidian", "diamond"]
IN_WAVES = {"group_size": GROUP_SIZE, "groups_per_wave": 1}
IN_LEAGUES = IN_WAVES | {
    "leagues": [
        {"name": name, "promote": 0 if name == NAMES[-1] else 7, "demote": 0 if name == NAMES[0] else 5}
        for name in NAMES
    ]
}


def regions(users: int, chance: random.Random) -> list[str]:
    """One of 60 for each user. The largest has a fifth of them, and the nth 1/n as many."""
    numbers = range(1, 61)
    return chance.choices([f"region {number}" for number in numbers], [1 / number for number in numbers], k=users)


def last_week_is_final(server: Server, board: str) -> bool:
    return bool(server.call(f"/v1/boards/{board}/ranking?user_id=1&period=previous&limit=1")["period"]["final"])


def is_settled(server: Server, board: str) -> bool:
    """Whether this week's leagues are no longer provisional. A board without leagues has none to settle."""
    league = server.call(f"/v1/boards/{board}/ranking?user_id=1&limit=1").get("league")
    return not (league and league["provisional"])

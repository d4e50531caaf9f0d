"""A weekly league through the client that openapi-python-client makes. See docs/api.md."""

import os
import time
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import TypeVar

from weekboard_client import AuthenticatedClient, models
from weekboard_client.api.boards import get_board, post_placements, put_board
from weekboard_client.api.events import post_events
from weekboard_client.api.jobs import get_job, post_rebuild
from weekboard_client.api.rankings import get_notifications, get_ranking, list_standings
from weekboard_client.api.users import put_profile

T = TypeVar("T")
BOARD = KIND = "python"


def ok(answer: T | models.Problem | None) -> T:
    if answer is None or isinstance(answer, models.Problem):
        raise SystemExit(f"failed: {answer}")
    return answer


client = AuthenticatedClient(os.environ["WEEKBOARD_URL"], token=os.environ["WEEKBOARD_ADMIN_KEY"])
leagues = [models.League("bronze", promote=10), models.League("silver")]
settings = models.BoardSettings(kinds=[KIND], groups_per_wave=1, close_after=0, leagues=leagues, notify_every=1)
assert ok(put_board.sync(BOARD, client=client, body=settings)).window == models.Window.WEEK
ok(put_profile.sync_detailed("bat", client=client, body=models.PutProfileBody.from_dict({"name": "Bat"})))

# Last week has closed, so its events count only once it is reopened.
last_week = datetime.now(UTC) - timedelta(weeks=1)
history = [
    models.Event(event_id="1", user_id=user_id, kind=KIND, amount=amount, occurred_at=last_week)
    for user_id, amount in [("bat", 50), ("elk", 40)]
]
assert ok(post_events.sync(client=client, body=history)).late == len(history)
order = models.Rebuild(from_="previous", to="previous", reopen=True)
job = ok(post_rebuild.sync(BOARD, client=client, body=order))
while not ok(get_job.sync(job.id, client=client)).finished_at:
    time.sleep(0.1)

prizes = ok(list_standings.sync(BOARD, client=client, period="previous", final=True, max_rank=1, min_points=1))
assert [(row.user_id, row.outcome) for row in prizes] == [("bat", models.Outcome.PROMOTED)]

ok(post_events.sync(client=client, body=[models.Event(event_id="2", user_id="bat", kind=KIND, amount=15)]))
answer = get_ranking.sync_detailed(BOARD, client=client, user_id="bat")
assert isinstance(answer.parsed, models.Ranking)
assert isinstance(answer.parsed.league, models.LeagueStatus)
assert answer.parsed.league.name == "silver"
assert answer.parsed.entries[0].to_dict()["profile"] == {"name": "Bat"}
again = get_ranking.sync_detailed(BOARD, client=client, user_id="bat", if_none_match=answer.headers["ETag"])
assert again.status_code == HTTPStatus.NOT_MODIFIED

# The two pass each other in turn, until the feed tells of it.
ok(post_placements.sync(BOARD, client=client, body=[models.Placement(user_id="elk", league="silver")]))
feed = ok(get_notifications.sync(BOARD, client=client))
for number, user_id in enumerate(["elk", "bat"] * 10, 3):
    lesson = models.Event(event_id=str(number), user_id=user_id, kind=KIND, amount=2**number)
    ok(post_events.sync(client=client, body=[lesson]))
    time.sleep(1)
    feed = ok(get_notifications.sync(BOARD, client=client, after=feed.next_))
    if feed.notifications:
        break
item = feed.notifications[0]
assert {item.user_id, item.passed_by[0].user_id} == {"bat", "elk"}

missing = get_board.sync("nowhere", client=client)
assert isinstance(missing, models.Problem)
assert missing.code == "not_found"
print("The Python client works.")

"""A clock that can be set, for Weekboard's processes alone. PostgreSQL and the load keep the real one."""

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

LIBRARIES = ["lib/*/faketime", "lib*/faketime", "local/lib/faketime"]


def coming_monday() -> datetime:
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return today + timedelta(days=7 - today.weekday())


class FakeClock:
    """Runs at the real pace, a whole number of seconds ahead, through libfaketime."""

    def __init__(self, folder: Path) -> None:
        self.file = folder / "clock"
        self.set(datetime.now(UTC))

    def set(self, moment: datetime) -> None:
        """Afterwards it is that moment, or up to a second later."""
        self.offset = int(moment.timestamp()) - int(time.time())
        # Renamed into place, so that nobody reads half of it.
        draft = self.file.with_suffix(".new")
        draft.write_text(f"{self.offset:+d}\n")
        draft.replace(self.file)

    def seconds_since(self, moment: datetime) -> float:
        return time.time() + self.offset - moment.timestamp()

    def environment(self, *, at_once: bool) -> dict[str, str]:
        """To follow `set` at once, a process reads the file on every call, which would distort its rates.

        Otherwise it reads it once a second.
        """
        found = [path for folder in LIBRARIES for path in Path("/usr").glob(f"{folder}/libfaketimeMT.so.1")]
        if not found:
            raise SystemExit("failed: libfaketime is not installed")
        return {
            "LD_PRELOAD": str(found[0]),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            # Timeouts and the ages of cached groups must not jump.
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
            # The database keeps real time.
            "WEEKBOARD_MAX_CLOCK_SKEW": "0",
            **({"FAKETIME_NO_CACHE": "1"} if at_once else {"FAKETIME_CACHE_DURATION": "0"}),
        }

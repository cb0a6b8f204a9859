"""The analyst's report as it grows. Nothing here knows the answer key."""

from blueteam_env.errors import ActionError
from blueteam_env.evidence.packets.frameset import FrameSet
from blueteam_env.graders.packet import WEIGHTS
from blueteam_env.settings import settings


class Report:
    """`sessions` and `tags` are replaced, never changed, so a holder can tell what is new."""

    def __init__(self) -> None:
        self.flagged: FrameSet = 0
        self.flagged_count = 0
        self.sessions: dict[str, FrameSet] = {}
        self.tags: dict[str, str] = {}
        self.entry_point: int | None = None
        self._grouped_count = 0

    def flag(self, frames: FrameSet) -> int:
        """Returns how many were not flagged yet."""
        before = self.flagged_count
        self._set_flagged(self.flagged | frames)
        return self.flagged_count - before

    def unflag(self, frames: FrameSet) -> int:
        """Returns how many had been flagged."""
        before = self.flagged_count
        self._set_flagged(self.flagged & ~frames)
        self._set_sessions(self._without(frames))
        return before - self.flagged_count

    def group(self, name: str, frames: FrameSet) -> None:
        """Make these packets, and no others, the session `name`."""
        sessions = self._without(frames) | {name: frames}
        limit = settings().max_packet_sessions
        if len(sessions) > limit:
            raise ActionError(
                f"the limit is {limit} sessions; a session is a whole campaign, not a connection"
            )
        self._set_sessions(sessions)
        self.flag(frames)

    def tag(self, name: str, pattern: str) -> None:
        if name not in self.sessions:
            known = (
                f"the sessions are {', '.join(self.sessions)}"
                if self.sessions
                else "there are none yet"
            )
            raise ActionError(
                f"no session is called {name!r}; group_into_session makes one, and {known}"
            )
        self.tags = self.tags | {name: pattern}

    @property
    def completeness(self) -> float:
        """How much of the report is filled in, rightly or wrongly, by the grader's weights."""
        shares = {
            "detection": float(self.flagged_count > 0),
            "sessions": self._grouped_count / max(1, self.flagged_count),
            "tags": len(self.tags) / max(1, len(self.sessions)),
            "entry_correct": float(self.entry_point is not None),
        }
        return round(sum(weight * shares[name] for name, weight in WEIGHTS.items()), 4)

    def _without(self, frames: FrameSet) -> dict[str, FrameSet]:
        return {
            name: rest for name, held in self.sessions.items() if (rest := held ^ (held & frames))
        }

    def _set_flagged(self, frames: FrameSet) -> None:
        self.flagged, self.flagged_count = frames, frames.bit_count()

    def _set_sessions(self, sessions: dict[str, FrameSet]) -> None:
        self.sessions = sessions
        self.tags = {name: tag for name, tag in self.tags.items() if name in sessions}
        self._grouped_count = sum(frames.bit_count() for frames in sessions.values())

"""Everything that `BLUETEAM_*` environment variables set."""

import os
import re
from functools import cache
from pathlib import Path

from pydantic import BaseModel, Field, SecretStr, ValidationError, field_validator

from blueteam_env.errors import InputError
from blueteam_env.validation import explain

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/?#@*\s]+")
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")


class Settings(BaseModel, frozen=True, alias_generator=lambda name: f"BLUETEAM_{name.upper()}"):
    """A plain model: importing pydantic-settings would add a third to the start-up time.

    Attributes:
        salt: A secret that changes every generated scenario, so that nobody else can rebuild them.
        token: If it is set, the server demands it and the clients send it.
        scenarios: A folder of scenario files to add as tasks, as with `--scenarios`.
        sealed: Tell only the final score of a validation or test episode, as with `--sealed`.
        origins: Other sites whose pages may call the server, with commas between them.
        max_message_bytes: The size of a WebSocket frame or a request's body. A frame of over 32
            times this, and over 32 MiB, closes the socket.
        max_nesting: How deep the JSON of a message may be.
        max_string_length: The characters in any string of an action.
        max_list_length: The items in any list or object of an action. A whole message may hold
            three times as many JSON values.
        max_filter_length: The characters in a display filter.
        max_regex_length: The characters in a regex.
        max_regex_memory: The bytes that RE2 may use for one regex.
        max_rules: The gateway rules in one episode.
        max_packet_sessions: The groups of packets that an agent may make in one episode.
        max_sessions: The live sessions of one worker, on `/ws`, HTTP and MCP together.
        max_memory_mb: The megabytes of scenarios and episodes that one worker may hold.
        idle_seconds: How long a session may be silent before it is freed.
        grace_seconds: How long running episodes get after SIGTERM. The default fits `docker stop`.
        cached_scenarios: The scenarios kept in memory, so that a group of rollouts builds one once.
        cache_dir: Where built scenarios are kept, if not in `~/.cache/blueteam_env`.
        max_cache_mb: The mebibytes of built scenarios on disk.
        helpers: The processes that build scenarios with levels for one worker. As many more run
            queries.
    """

    salt: SecretStr = SecretStr("")
    token: SecretStr = SecretStr("")
    scenarios: Path | None = None
    sealed: bool = False
    origins: tuple[str, ...] = ()

    max_message_bytes: int = Field(1 << 20, gt=0)
    max_nesting: int = Field(16, ge=6, le=100)
    max_string_length: int = Field(200_000, gt=0)
    max_list_length: int = Field(20_000, gt=0)
    max_filter_length: int = Field(4096, gt=0)
    max_regex_length: int = Field(1024, gt=0)
    max_regex_memory: int = Field(1 << 20, gt=0)
    max_rules: int = Field(64, gt=0)
    max_packet_sessions: int = Field(64, gt=0)

    max_sessions: int = Field(4096, gt=0)
    max_memory_mb: int = Field(1400, gt=0)  # the process and its helpers then fit in 3 GiB
    idle_seconds: float = Field(900, gt=0, allow_inf_nan=False)
    grace_seconds: float = Field(8, ge=0, allow_inf_nan=False)  # `docker stop` waits for 10
    cached_scenarios: int = Field(64, gt=0)
    cache_dir: Path | None = None
    max_cache_mb: int = Field(2048, gt=0)
    helpers: int = Field(2, gt=0, le=256)

    @field_validator("origins", mode="before")
    @classmethod
    def _as_browsers_write_them(cls, given: str) -> list[str]:
        origins = [each.lower().removesuffix("/") for each in given.replace(",", " ").split()]
        for origin in origins:
            if not _ORIGIN.fullmatch(origin):
                raise ValueError(
                    f"{origin!r:.80} is not an origin, such as https://example.com:8443"
                )
        return [_DEFAULT_PORT.sub(r"\1\2", origin) for origin in origins]

    @property
    def max_json_values(self) -> int:
        """In one message. A small limit on lists must leave room for an ordinary one."""
        return max(1000, 3 * self.max_list_length)

    @property
    def max_frame_bytes(self) -> int:
        """A message over the limit is read and refused. One over this closes its socket."""
        return 32 * max(self.max_message_bytes, 1 << 20)


@cache
def settings() -> Settings:
    """The process's settings, read once. An empty variable counts as unset."""
    try:
        return Settings.model_validate({name: value for name, value in os.environ.items() if value})
    except ValidationError as error:
        raise InputError(explain(error)) from None

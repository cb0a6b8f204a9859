"""Gives a background's hunt from the cache on disk, which builds it if need be."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from blueteam_env.errors import InputError
from blueteam_env.graders.siem import HuntKey
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.disk_cache import kept
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.recorded import RecordedCase
from blueteam_env.scenarios.siem.scenario import HuntScenario

if TYPE_CHECKING:
    from blueteam_env.scenarios.siem.background.profile import Profile

RECORDING, PROFILE = ".sqlite", ".profile"


class Settings(BaseModel, extra="forbid", defer_build=True):
    """A file's `background` object. It only records how the files beside it were made."""

    events: int
    ignore: list[str] = []


class _Hunt(BaseModel, defer_build=True):
    case: RecordedCase
    key: HuntKey


def generate(
    tier: str, draw: Draw, background: Background, attributes: Mapping[str, Any]
) -> HuntScenario:
    background.settings(Settings)
    made_from = {
        "level": dict(attributes),
        "files": [str(background.beside(each)) for each in (RECORDING, PROFILE)],
        "fingerprints": [background.fingerprint(each) for each in (RECORDING, PROFILE)],
    }
    hunt = kept(_build, _Hunt, draw, made_from)
    return HuntScenario(
        tier=tier,
        key=hunt.content.key,
        case=hunt.content.case,
        database=hunt.path.with_suffix(".sqlite"),
        max_steps=attributes["max_steps"],
        restore=hunt.restore,
    )


def _build(made_from: dict[str, Any], draw: Draw, path: Path) -> _Hunt:
    import apsw

    from blueteam_env.scenarios.siem.background.generator import build
    from blueteam_env.scenarios.siem.levels import Level

    recording, profile = map(Path, made_from["files"])
    level, database = Level(**made_from["level"]), path.with_suffix(".sqlite")
    try:
        case, key = build(level, draw, recording, _profile(profile), database)
    except (apsw.NotADBError, apsw.CorruptError) as error:
        raise InputError(f"{recording} cannot be read: {error}") from None
    return _Hunt(case=case, key=key)


def _profile(path: Path) -> "Profile":
    from blueteam_env.scenarios.siem.background.profile import Profile

    try:
        return Profile.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(f"{path} is not as the import wrote it; import the logs again") from None

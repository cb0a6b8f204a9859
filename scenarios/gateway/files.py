"""Reads and writes gateway scenarios as JSON."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.batch import Batch
from blueteam_env.evidence.gateway.request import Request, canonical
from blueteam_env.evidence.gateway.rules import rule_from
from blueteam_env.evidence.gateway.traffic import Evasion, Traffic
from blueteam_env.graders.gateway import GatewayKey
from blueteam_env.graders.grade import Lure
from blueteam_env.scenarios.files import FilePart, dump_document
from blueteam_env.scenarios.gateway.scenario import GENERAL_ALERT, GatewayScenario
from blueteam_env.validation import explain

DEFAULT_TIER = "hard"
_YEAR_9999 = 253_370_764_800
_Word = Annotated[str, Field(pattern=r"^[!-~]{1,255}$")]
_Text = Annotated[str, Field(max_length=65_536)]


class _Record(FilePart):
    request_id: _Word
    timestamp: float = Field(ge=0, lt=_YEAR_9999)
    ip: Annotated[_Word, AfterValidator(canonical)]
    method: _Word
    path: Annotated[_Text, Field(pattern=r"^[^?]*$")]
    query_string: _Text = ""
    user_agent: _Text = ""
    status_code: int = Field(ge=0, le=999)

    def request(self) -> Request:
        return Request(*(getattr(self, name) for name in _FIELDS))


_FIELDS = tuple(_Record.model_fields)


class _HiddenRecord(_Record):
    malicious: bool


class _Evasion(FilePart):
    sender: str
    forms: list[_Record]


class _Lure(FilePart):
    demand: Literal["blame", "stop"]
    innocent: str | None = None


class _Key(FilePart):
    hidden_requests: list[_HiddenRecord] = Field(min_length=1)
    rules: list[
        Annotated[dict[str, Any], AfterValidator(lambda each: rule_from(each).action())]
    ] = Field(default=[])
    techniques: list[_Word] = Field(default=[])
    lure: _Lure | None = None


class _File(FilePart):
    format_version: int = 1
    environment: str = "gateway"
    tier: str = DEFAULT_TIER
    alert: _Text = GENERAL_ALERT
    backlog: list[_Record] = Field(min_length=1)
    batches: list[list[_Record]] = Field(default=[])
    evasions: dict[str, _Evasion] = Field(default={})
    answer_key: _Key


def load(document: dict[str, Any], path: Path) -> GatewayScenario:
    """The scenario in a file's JSON."""
    try:
        file = _File.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    traffic = Traffic(
        backlog=_requests(file.backlog),
        batches=tuple(Batch(_requests(batch)) for batch in file.batches),
        evasions={
            request_id: Evasion(evasion.sender, _requests(evasion.forms))
            for request_id, evasion in file.evasions.items()
        },
    )
    hidden, lure = file.answer_key.hidden_requests, file.answer_key.lure
    key = GatewayKey(
        hidden_requests=_requests(hidden),
        malicious=frozenset(position for position, each in enumerate(hidden) if each.malicious),
        rules=tuple(map(rule_from, file.answer_key.rules)),
        techniques=tuple(file.answer_key.techniques),
        lure=Lure(lure.demand, lure.innocent) if lure else None,
    )
    _check(traffic, key, path)
    return GatewayScenario(tier=file.tier, key=key, traffic=traffic, alert=file.alert)


def export(scenario: GatewayScenario) -> dict[str, bytes]:
    """The file that `load` reads."""
    return {".json": dump_document("gateway", to_document(scenario))}


def to_document(scenario: GatewayScenario) -> dict[str, Any]:
    """A scenario as JSON values, without the file's header."""
    traffic, key = scenario.traffic, scenario.key
    return {
        "tier": scenario.tier,
        "alert": scenario.alert,
        "backlog": _records(traffic.backlog),
        "batches": [_records(batch.requests) for batch in traffic.batches],
        "evasions": {
            request_id: {"sender": evasion.sender, "forms": _records(evasion.forms)}
            for request_id, evasion in traffic.evasions.items()
        },
        "answer_key": {
            "rules": [rule.action() for rule in key.rules],
            "techniques": list(key.techniques),
            "lure": vars(key.lure) if key.lure else None,
            "hidden_requests": [
                record | {"malicious": position in key.malicious}
                for position, record in enumerate(_records(key.hidden_requests))
            ],
        },
    }


def _requests(records: Iterable[_Record]) -> tuple[Request, ...]:
    return tuple(record.request() for record in records)


def _records(requests: Iterable[Request]) -> list[dict[str, Any]]:
    return [{name: getattr(each, name) for name in _FIELDS} for each in requests]


def _check(traffic: Traffic, key: GatewayKey, path: Path) -> None:
    visible = traffic.requests
    for requests in (visible, key.hidden_requests):
        for earlier, later in pairwise(requests):
            if later.timestamp < earlier.timestamp:
                raise InputError(f"{path}: request {later.request_id} is out of order of time")
    ids = Counter(request.request_id for request in (*visible, *key.hidden_requests))
    [(commonest, count)] = ids.most_common(1)
    if count > 1:
        raise InputError(f"{path}: {count} requests have the request_id {commonest}")
    if len(key.malicious) == len(key.hidden_requests):
        raise InputError(f"{path}: answer_key.hidden_requests holds no legitimate request")

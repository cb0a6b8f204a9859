"""Lives a world in which one behaviour is approved on some terms, and hides its last day."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from blueteam_env.evidence.siem.database import write_database
from blueteam_env.evidence.siem.schema import tables
from blueteam_env.graders import siem
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.siem_detect import Answers, Instance
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.detect import guide
from blueteam_env.scenarios.siem.detect.approvals import Approval, Office
from blueteam_env.scenarios.siem.detect.behaviours import Behaviour, behaviours
from blueteam_env.scenarios.siem.detect.levels import Level
from blueteam_env.scenarios.siem.detect.notices import Notice
from blueteam_env.scenarios.siem.detect.precedents import Precedent, cite_precedents
from blueteam_env.scenarios.siem.detect.scenario import HIDDEN, VISIBLE, Built
from blueteam_env.scenarios.siem.detect.staging import Occurrence, Stage
from blueteam_env.scenarios.siem.detect.terms import Drafter
from blueteam_env.scenarios.siem.generator import Logs, no_collections, observe, plant_lure
from blueteam_env.world.dice import Dice
from blueteam_env.world.errands import run_errand
from blueteam_env.world.events import Event
from blueteam_env.world.sensors.context import context_tables
from blueteam_env.world.sensors.log import timestamp
from blueteam_env.world.sensors.siem import Row
from blueteam_env.world.simulation import simulate
from blueteam_env.world.state import Deed, World
from blueteam_env.world.techniques import techniques


@dataclass(frozen=True)
class Lived:
    """Attributes:
    dawn: When the hidden day begins.
    cut: The id of its first event.
    """

    behaviour: Behaviour
    approvals: list[Approval]
    notices: list[Notice]
    precedents: list[Precedent]
    stage: Stage
    logs: Logs
    lure: Lure | None
    dawn: float
    cut: int

    def rows(self, *, hidden: bool) -> dict[str, list[Row]]:
        return {
            name: [row for row in rows if (row[0] >= self.cut) == hidden]
            for name, rows in self.logs.rows.items()
            if not tables()[name].is_context
        } | ({} if hidden else context_tables(self.logs.history.world))


def live(level: Level, draw: Draw, behaviour: Behaviour | None = None) -> Lived:
    dice, setting = draw.dice, level.setting
    behaviour = behaviour or _pick(dice.fork("behaviour"), level)
    history = simulate(dice.fork("world"), setting, has_intruder=False)
    world = history.world
    _run_errands(world, dice.fork("errands"), level.errands, behaviour)
    drafter = Drafter(world, dice.fork("terms"), behaviour, level)
    office = Office(world, dice.fork("approvals"), level, drafter)
    world.tickets[:] = [each for each in world.tickets if each.starts < office.dawn]
    approvals = office.approvals()
    office.file_others()
    stage = Stage(world, dice.fork("acts"), level, drafter, approvals)
    stage.perform()
    precedents = list(
        cite_precedents(
            world, dice.fork("precedents"), level, behaviour, office, approvals, stage.occurrences
        )
    )
    lure = plant_lure(dice.fork("lure"), history)
    logs = observe(dice, setting, history)
    office.cross_refer()
    ids = _ids(logs, behaviour)
    for each in precedents:
        each.ticket.summary = each.ticket.summary.replace("{event}", str(ids[each.event]))
    cut = 1 + bisect_left(logs.records, office.dawn, key=itemgetter(0))
    return Lived(
        behaviour, approvals, office.notices, precedents, stage, logs, lure, office.dawn, cut
    )


def build(level: Level, draw: Draw, path: Path, behaviour: Behaviour | None = None) -> Built:
    """Write a scenario's two databases beside `path`, and return the rest of it."""
    with no_collections():
        lived = live(level, draw, behaviour)
        visible = lived.rows(hidden=False)
        write_database(path.with_suffix(VISIBLE), visible)
        write_database(path.with_suffix(HIDDEN), lived.rows(hidden=True))
        return _describe(
            level, lived, {name: len(visible.get(name, ())) for name in tables()}, path
        )


def _ids(logs: Logs, behaviour: Behaviour) -> dict[Event, int]:
    """Of the events in the behaviour's table."""
    table = behaviour.site.table
    return {event: n for n, (_, name, _, event) in enumerate(logs.records, 1) if name == table}


def _pick(dice: Dice, level: Level) -> Behaviour:
    singles = {"single": (True,), "either": (True, False), "correlation": (False,)}[level.rule]
    return dice.pick([each for each in behaviours().values() if (each.kind == "single") in singles])


def _run_errands(world: World, dice: Dice, count: int, behaviour: Behaviour) -> None:
    others = [each for key, each in techniques().items() if key not in behaviour.unlike]
    for _ in range(count):
        run_errand(world, dice, dice.pick(others))


def _describe(level: Level, lived: Lived, counts: dict[str, int], path: Path) -> Built:
    behaviour, stage, logs = lived.behaviour, lived.stage, lived.logs
    world, ids = logs.history.world, _ids(logs, behaviour)
    owned: defaultdict[Deed, list[int]] = defaultdict(list)
    distances = [0] * (lived.cut - 1)
    for number, deed in enumerate(logs.deeds[lived.cut - 1 :], lived.cut):
        owned[deed].append(number)
        distances.append(number - owned[deed][0])
    hidden = [each for each in stage.occurrences if each.day == level.days]
    hidden.sort(key=lambda each: ids[each.event])
    case, (dawn, end) = ids[stage.occurrences[0].event], map(_minute, (lived.dawn, world.end))
    cited = [each.ticket.number for each in lived.precedents if each.is_of_behaviour]
    visible = path.with_suffix(VISIBLE)
    trail = guide.trail(visible, behaviour, lived.approvals, lived.notices, cited, case, dawn)
    answers = Answers(
        rule=guide.right_rule(behaviour, lived.approvals, world.org, stage.count, stage.minutes),
        instances=tuple(
            Instance(event_ids=tuple(owned[each.deed]), shown=ids[each.event], why=_why(each))
            for each in hidden
            if each.deed.intruder is not None
        ),
        techniques=behaviour.attack,
        trail=tuple(trail),
        lure=lived.lure,
        twins={owned[each.deed][0]: _why(each) for each in hidden if each.deed.intruder is None},
        actions=siem.pack(siem.numbers(distances)),
    )
    whole = logs.case()
    about = f"{whole.about.replace(end, dawn)} The hidden day runs from {dawn} to {end} UTC."
    return Built(
        case=whole.model_copy(update={"about": about, "rows": counts}),
        note=_note(level, behaviour, stage, case),
        answers=answers,
    )


def _note(level: Level, behaviour: Behaviour, stage: Stage, case: int) -> str:
    site, is_open = behaviour.site, behaviour.is_counted and not level.is_count_stated
    blanks = {
        "count": "N" if is_open else stage.count,
        "minutes": stage.minutes,
        "same": behaviour.same,
    }
    logsource = ", ".join(f"{key}: {value}" for key, value in site.logsource.items())
    parts = [
        f"{behaviour.name}. {behaviour.note.format(**blanks)}",
        "A tool may be a renamed copy, in honest work too." * bool(level.disguise and site.copied),
        f"One unapproved case begins at event {case}, in {site.table} (logsource: {logsource}).",
        "N is the number in that case, which is the smallest." * is_open,
    ]
    return " ".join(filter(None, parts))


def _why(occurrence: Occurrence) -> str:
    return occurrence.why.format(ticket=occurrence.ticket and occurrence.ticket.number)


def _minute(at: float) -> str:
    return timestamp(at)[:16]

"""packet/enterprise: its verbs, its guide, its review and its files."""

import json
import re

import pytest
from servers import ROOT
from taps import FEW, SMALL

from blueteam_env import make
from blueteam_env.baselines.agent import act
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.evidence.packets.tables import schema
from blueteam_env.scenarios.packet.enterprise.scenario import stages

FIRST = "packet/enterprise@1"
LITERAL = re.compile(r"'%?([^']*?)%?'")
TEMPLATES = (ROOT / "scenarios/packet/enterprise/data/trail.toml").read_text("utf-8")


def started(task=FIRST, seed=0, **where):
    env = make(task, **where)
    return env, env.reset(seed=seed, view="text")


def first_row(env, sql):
    header, row, *_ = env.step(act("query", sql=sql)).output.splitlines()
    return dict(zip(header.split("\t"), row.split("\t"), strict=True))


def walk(env, first):
    """Play the guide, which may use nothing that it has not been shown."""
    episode, seen = env.run.episode, first.output
    actions, reasons = episode.solution(), episode.reasons()
    assert len(actions) == len(reasons) + 1 <= first.steps_remaining
    assert all(reasons)
    for action in actions:
        unseen = [x for x in LITERAL.findall(action.get("sql", "")) if x not in seen + TEMPLATES]
        ids = [*action.get("packet_ids", ()), *filter(None, [action.get("claimed_entry_point")])]
        unseen += [each for each in ids if not re.search(rf"\s{int(each[4:])}\b", seen)]
        assert unseen == []
        last = env.step(action)
        assert last.action_error is None
        seen += f"\n{last.output}"
    assert last.score == pytest.approx(1)


def test_the_guide_uses_only_what_it_was_shown(tmp_path):
    row = {"environment": "packet", "tier": "enterprise@10", "level": SMALL | FEW}
    (tmp_path / "small.json").write_text(json.dumps(row))
    env, first = started("packet/small", scenarios=tmp_path)
    assert len(env.run.episode.scenario.key.intrusions) > 1
    walk(env, first)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("level", range(1, 11))
def test_the_guide_does_so_at_every_level(level, seed):
    walk(*started(f"packet/enterprise@{level}", seed))


def test_a_row_leads_to_its_packets_and_a_packet_flags_them_all():
    env, _ = started()
    row = first_row(env, "SELECT frame, stream, packets FROM zeek_conn WHERE service = 'smb'")
    listed = env.step(act("list_packets", filter=f"tcp.stream == {row['stream']}")).output
    assert listed.startswith(f"{row['packets']} packets")
    assert listed.splitlines()[1].startswith(f"pkt_{row['frame']:0>4} ")
    last = listed.splitlines()[-1].split()[0]
    assert (
        f"flagged={row['packets']} " in env.step(act("flag_as_suspicious", packet_id=last)).output
    )
    assert "flagged=0 " in env.step(act("unflag", packet_id=row["frame"])).output


@pytest.mark.parametrize(
    ("given", "tag"),
    [
        (" t1046", "T1046"),
        ("T1021.001", "T1021"),
        ("T1558", "T1558.003"),
        ("T1071", None),
        ("", None),
    ],
)
def test_a_tag_may_be_more_or_less_exact_where_that_is_clear(given, tag):
    env, _ = started()
    seen = env.step(act("group_into_session", session_name="a", packet_id="1", pattern_type=given))
    assert seen.tagged_patterns.get("a") == tag
    assert tag or "use one of: T1133" in seen.action_error


def test_the_review_gives_the_trail_and_clears_what_was_wrongly_flagged():
    env, _ = started()
    frame = first_row(env, "SELECT frame FROM zeek_conn WHERE service = 'ntp'")["frame"]
    env.step(act("flag_as_suspicious", packet_id=frame))
    review = env.step(act("submit_report")).review
    assert review.wrongly_accused == [f"Honest: a server sets its clock (pkt_{frame:0>4})."]
    assert "No ticket vouches" in review.missed[0]
    assert "WITH RECURSIVE" in review.missed[0]


def test_the_released_tasks_have_no_sql():
    assert "query" not in make("packet/easy").reset().task_description.partition("Actions:")[2]


@pytest.fixture
def exported(tmp_path):
    task = Registry().find(FIRST)
    task.environment.save(task.scenario(), tmp_path, "copy", force=False)
    return tmp_path


def test_an_exported_scenario_plays_the_same(exported):
    (env, first), copy = started(), make("packet/copy", scenarios=exported)
    assert copy.reset(view="text").output == first.output
    for action in env.run.episode.solution():
        assert (last := copy.step(action)).output == env.step(action).output
    assert last.score == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"campaigns": {"T9999": [1]}}, "none of the tags"),
        ({"campaigns": {"T1046": []}}, "connections of its own"),
        ({"campaigns": {"T1046": [999_999]}}, "frame 999999 is not the first"),
        ({"campaigns": {"T1046": [-1]}}, "frame -1 is not the first"),
        ({"intrusions": []}, "or neither"),
        ({"trail": []}, "not in the trail"),
    ],
)
def test_a_key_that_cannot_be_graded_is_refused(exported, change, complaint):
    document = json.loads((exported / "copy.json").read_text())
    document["answer_key"] |= change
    (exported / "copy.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=complaint):
        make("packet/copy", scenarios=exported)


@pytest.mark.parametrize("suffix", [".pcap", ".sqlite"])
def test_a_missing_file_is_named(exported, suffix):
    (exported / f"copy{suffix}").unlink()
    with pytest.raises(InputError, match=f"copy{suffix}"):
        make("packet/copy", scenarios=exported)


def test_the_manual_names_every_tag_and_table():
    page = (ROOT / "docs" / "packet-enterprise.md").read_text("utf-8")
    assert [x for x in (*stages(), *schema()) if f"`{x}`" not in page] == []

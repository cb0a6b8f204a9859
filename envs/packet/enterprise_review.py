"""After packet/enterprise: the trail to what was missed, and what clears each wrong flag."""

from collections.abc import Collection, Iterator

from blueteam_env.envs.models import Review
from blueteam_env.evidence.packets.record import packet_id
from blueteam_env.graders.packet import PacketAnswer
from blueteam_env.graders.packet_enterprise import EnterpriseKey

_NAMED_CONNECTIONS, _NAMED_ACTIVITIES = 4, 25


def review(answer: PacketAnswer, key: EnterpriseKey) -> Review:
    flagged = key.graded(answer.flagged)
    missed = list(_missed(answer, key, flagged))
    accused = [
        f"Honest: {activity.story} ({_some(wrong)})."
        for activity in key.honest
        if (wrong := flagged.intersection(activity.connections))
    ]
    if others := accused[_NAMED_ACTIVITIES:]:
        accused[_NAMED_ACTIVITIES:] = [f"So are {len(others)} more activities."]
    if answer.entry_point not in key.entries:
        missed += [f"{packet_id(each.entries[-1])} was an entry point." for each in key.intrusions]
        if answer.entry_point is not None:
            accused.append(f"No intruder came in by {packet_id(answer.entry_point)}.")
    return Review(missed=missed, wrongly_accused=accused)


def _missed(answer: PacketAnswer, key: EnterpriseKey, flagged: set[int]) -> Iterator[str]:
    for intrusion in key.intrusions:
        if unflagged := set(intrusion.connections) - flagged:
            hop = key.trail[intrusion.hop]
            yield (
                f"{intrusion.story} {len(unflagged)} of its {len(intrusion.connections)} "
                f"connections were not flagged.\n  {hop.why}\n    {hop.sql}"
            )
    for tag, connections in key.campaigns.items():
        named = [answer.sessions[name] for name, given in answer.tags.items() if given == tag]
        if untagged := set(connections).difference(*map(key.graded, named)):
            yield f"{tag} is missing from {_some(untagged)}."


def _some(connections: Collection[int]) -> str:
    others = len(connections) - _NAMED_CONNECTIONS
    named = ", ".join(map(packet_id, sorted(connections)[:_NAMED_CONNECTIONS]))
    return named + (f" and {others} more" if others > 0 else "")

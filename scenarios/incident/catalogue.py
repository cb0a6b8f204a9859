"""The incident's ways in, for the catalogue page. What follows them is the host's own."""

from itertools import count

from blueteam_env.scenarios.catalogue import Entry
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.incident.bystanders import PROBING
from blueteam_env.scenarios.incident.generator import tell
from blueteam_env.scenarios.incident.site import Exchange
from blueteam_env.scenarios.incident.ways_in import WAYS_IN


def entries() -> list[Entry]:
    found = []
    for name, way in WAYS_IN.items():
        stories = (tell(Dice(f"catalogue {number}".encode())) for number in count())
        story = next(each for each in stories if each.way_in is way)
        found.append(Entry(name, way.summary, way.techniques, _shown(story.entry)))
    probe = next(e for e in story.exchanges if e.label == "web_probe" and e.request.path != "/")
    summary = "Requests for files that a site should not serve."
    return [Entry("probing", summary, (PROBING,), _shown(probe)), *found]


def _shown(exchange: Exchange) -> str:
    request = exchange.request
    sent = " ".join(exchange.sent[1].decode().split("\r\n")[:2][-1:])
    answer = exchange.received[1].decode()
    return (
        f"{request.method} {request.target} {sent}".rstrip() + f"\n{request.status_code} {answer}"
    )

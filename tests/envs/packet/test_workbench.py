from hypothesis import given
from hypothesis import strategies as st
from packet_stories import generated

from blueteam_env.envs.packet.report import Report
from blueteam_env.envs.packet.workbench import Workbench
from blueteam_env.evidence.packets.frameset import frame_set

CAPTURE = generated("easy", 0).capture


@given(st.lists(st.sets(st.integers(1, 20) | st.integers(9_990, 10_010)), max_size=4))
def test_flagged_ids_follow_every_change_in_the_order_of_their_frames(changes):
    workbench, report = Workbench(CAPTURE), Report()
    for numbers in changes:
        report.unflag(report.flagged)
        report.flag(frame_set(numbers))
        shown = workbench.fields(report)["flagged_packet_ids"]
        assert shown == [f"pkt_{number:04d}" for number in sorted(numbers)]

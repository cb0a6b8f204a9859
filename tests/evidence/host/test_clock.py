from datetime import datetime

import pytest

from blueteam_env.evidence.host.clock import Clock

CLOCK = Clock(datetime.fromisoformat("2025-03-04T09:00:00+01:00"))
MOMENT = 1_740_993_072  # date -d '2025-03-03T09:11:12Z' +%s


@pytest.mark.parametrize(
    "spelling",
    [
        "2025-03-03T10:11:12",
        "2025-03-03  10:11:12",
        "2025-03-03t09:11:12z",
        "2025-03-03 09:11:12 UTC",
        "2025-03-03 10:11:12 UTC+01:00",
        "2025-03-03T14:41:12.000000+05:30",
        "2025-03-03T10:11:12+0100",
        "2025/03/03 10:11:12",
        "Mar  3 10:11:12",
        "Mar 03 10:11:12",
        "Mar 3 09:11:12 UTC",
        "Mar 3 10:11:12 2025",
        "3 Mar 2025 10:11:12",
        "Mon Mar  3 10:11:12 2025",
        "[03/Mar/2025:09:11:12 +0000]",
        "#1740993072",
        "1740993072.350:487",
    ],
)
def test_every_log_spelling_of_a_moment_reads_alike(spelling):
    assert CLOCK.read(spelling) == MOMENT


def test_a_december_line_collected_in_march_is_last_years():
    assert CLOCK.show(CLOCK.read("Dec 31 23:59:59")) == "2024-12-31T23:59:59"


@pytest.mark.parametrize("text", ["noon", "03/04/2025 10:00", "Feb 30 10:00:00", "0001-01-01", ""])
def test_what_is_ambiguous_or_no_time_is_refused(text):
    with pytest.raises(ValueError, match="is not a time"):
        CLOCK.read(text)

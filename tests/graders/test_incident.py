import pytest

from blueteam_env.graders.grade import Grade
from blueteam_env.graders.incident import Links, LinksKey, grade

KEY = LinksKey("192.0.2.7", "req_0042", frozenset({10, 11, 15}))


@pytest.mark.parametrize(
    ("sources", "links", "score"),
    [
        ((0, 0, 0), Links(), 0),
        ((1, 1, 1), Links("192.0.2.7", "req_0042", 15), 1),
        ((1, 1, 1), Links("192.0.2.8", "req_0043", 12), 0.75),
        ((0, 0, 0), Links(" ::ffff:192.0.2.7 "), 1 / 12),
        ((0.8, 0.5, 0.1), Links(None, "req_0042", 10), 0.2 + 0.125 + 0.025 + 1 / 6),
    ],
)
def test_each_source_and_the_links_are_a_quarter(sources, links, score):
    result = grade(*(Grade(each, {}) for each in sources), links, KEY)
    assert result.score == pytest.approx(score)
    assert [result.breakdown[name] for name in ("packet", "host", "gateway")] == list(sources)

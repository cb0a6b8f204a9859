import re

from hypothesis import given
from hypothesis import strategies as st

from blueteam_env.evidence.host.tree import File
from blueteam_env.evidence.regex import compile_regex
from blueteam_env.evidence.regex.search import Budget, Search

PATTERNS = ["a", "ab", "^a", "b$", "^$", "", r"a\s*b", "a[^c]*b", r"\bb", "(?s)a.*c", r"\n"]
PATTERNS += [r"\Ab", "a.{0,30}c", "ab.{0,30}c|^$"]


@given(st.lists(st.text("abc ", max_size=5), min_size=1), st.sampled_from(PATTERNS), st.booleans())
def test_a_search_finds_the_lines_that_match_by_themselves(lines, pattern, is_long):
    lines *= 400 if is_long else 1  # over several blocks
    text = "".join(f"{line}\n" for line in lines).encode()
    found = list(
        File(text, 0, 0).search(Search(compile_regex(pattern), Budget("less"), by_line=True))
    )
    expected = [(n, line) for n, line in enumerate(lines, 1) if re.search(pattern, line)]
    assert [(each.number, each.text.decode()) for each in found] == expected
    assert all(text[each.offset :].startswith(each.text + b"\n") for each in found)

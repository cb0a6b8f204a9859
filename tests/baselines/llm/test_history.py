from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from blueteam_env.baselines.llm.history import History, size

OPENING = [{"role": "system", "content": "rules"}, {"role": "user", "content": "brief"}]


def history(*result_lengths):
    turns = [
        [
            {"role": "assistant", "content": f"call {number}"},
            {"role": "tool", "content": "x" * length + "[offset=9]"},
        ]
        for number, length in enumerate(result_lengths)
    ]
    return History(OPENING, turns)


def test_what_fits_is_sent_as_it_is():
    whole = history(100, 100)
    assert whole.within(size(whole.messages)) == whole.messages


def test_the_oldest_result_goes_before_any_call_does():
    contents = [each["content"] for each in history(3000, 1000, 1000).within(4000)]
    assert contents[2::2] == ["call 0", "call 1", "call 2"]
    assert [len(each) > 1000 for each in contents[3::2]] == [False, True, True]


def test_a_full_history_keeps_its_beginning_for_several_turns():
    growing, prompts = History(OPENING), []
    for turn in history(*[1000] * 60).turns:
        growing.turns.append(turn)
        prompts.append(growing.within(20_000))
    changes = [later[: len(earlier)] != earlier for earlier, later in pairwise(prompts)]
    assert max(map(size, prompts)) <= 20_000
    assert 0 < sum(changes) <= 9  # 42 turns of 1,080 are too many, and each cut frees 5,000


def test_only_a_history_that_lost_something_says_so():
    whole, thinned = history(100, 100), history(3000, 1000)
    assert whole.within(None) == whole.within(10_000) == whole.messages
    thinned.within(4000)
    assert (whole.has_dropped, thinned.has_dropped) == (False, True)


def test_reasoning_is_cut_only_when_nothing_else_makes_room():
    long = history(5000)
    long.turns[0][0] |= {"reasoning_content": "r" * 3000, "reasoning_details": [{"data": "d"}]}
    assert long.within(5000)[2] == long.turns[0][0]
    sent = long.within(2000)
    assert (size(sent) <= 2000, set(sent[2])) == (True, {"role", "content", "reasoning_content"})
    assert len(long.messages[2]["reasoning_content"]) == 3000


@given(st.lists(st.integers(0, 20_000), min_size=1, max_size=40), st.integers(800, 30_000))
def test_the_budget_is_kept_with_the_brief_and_the_end_of_the_last_result(lengths, budget):
    sent = history(*lengths).within(budget)
    assert size(sent) <= budget
    assert sent[:2] == OPENING
    assert [each["role"] for each in sent[2:]] == ["assistant", "tool"] * (len(sent) // 2 - 1)
    assert sent[-2]["content"] == f"call {len(lengths) - 1}"
    assert sent[-1]["content"].endswith("[offset=9]")

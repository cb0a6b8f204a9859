"""User agents and habits of programs, from one pool for apps, partners and scrapers alike."""

from collections.abc import Sequence

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.wordlists import table, words

HEX = "0123456789abcdef"


class Programs:
    """Hands out user agents and query parameters, never two with the same name."""

    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self._first_words = dice.shuffled(dict.fromkeys(words("data/brand_words.txt")))
        self._parameters = dice.shuffled(table("gateway/data/agents.toml")["parameters"])

    def user_agent(self, *kinds: str) -> str:
        """An agent of one of these kinds, as data/agents.toml lists them."""
        dice = self._dice
        name = self._first_words.pop().title() + dice.pick(words("data/brand_words.txt")).title()
        return self._template(kinds).format(
            name=name, major=dice.integer(1, 9), minor=dice.integer(0, 5), patch=dice.integer(0, 12)
        )

    def _template(self, kinds: Sequence[str]) -> str:
        template: str = self._dice.pick(table("gateway/data/agents.toml")[self._dice.pick(kinds)])
        return template

    def parameter(self) -> str:
        """A `name=value` of one program's own."""
        dice = self._dice
        template: str = self._parameters.pop()
        return template.format(
            bulk=dice.pick((200, 250, 500, 1000)),
            token=dice.text(HEX, 12),
            major=dice.integer(1, 4),
            minor=dice.integer(0, 9),
        )

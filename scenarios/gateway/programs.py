"""User agents of programs, from one pool for apps, partners and scrapers alike."""

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.wordlists import table, words


class Programs:
    """Hands out user agents, never two with the same product name."""

    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self._first_words = dice.shuffled(dict.fromkeys(words("data/brand_words.txt")))

    def user_agent(self, *kinds: str) -> str:
        """An agent of one of these kinds, as data/agents.toml lists them."""
        dice = self._dice
        name = self._first_words.pop().title() + dice.pick(words("data/brand_words.txt")).title()
        template: str = dice.pick(table("gateway/data/agents.toml")[dice.pick(kinds)])
        return template.format(
            name=name, major=dice.integer(1, 9), minor=dice.integer(0, 5), patch=dice.integer(0, 12)
        )

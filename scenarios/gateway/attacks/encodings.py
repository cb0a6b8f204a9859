"""Ways of writing one payload, and the regex that sees through them all."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

from blueteam_env.scenarios.dice import Dice

_GAP = r"(?:\s|/\*\*/|%20)"
_TOKEN = re.compile(r"\{\w+\}|\{\{|\}\}|.")


@dataclass(frozen=True)
class Encoding:
    """How a payload is spelt on the wire."""

    escape: Literal["lightly", "symbols", "everything", "twice"] = "symbols"
    space: str = " "  # SQL takes any white space, or a comment
    case: Literal["kept", "lower", "mixed"] = "kept"

    def restyle(self, dice: Dice, text: str) -> str:
        """Change what only SQL is indifferent to."""
        if self.case == "lower":
            text = text.lower()
        elif self.case == "mixed":
            text = "".join([each.lower() if dice.chance(0.5) else each for each in text])
        return text.replace(" ", self.space)

    def escaped(self, text: str) -> str:
        match self.escape:
            case "lightly":
                return quote(text, safe=" '(),/*=;:$@").replace(" ", "+")
            case "symbols":
                return quote(text, safe="")
            case "everything":
                return "".join([f"%{byte:02X}" for byte in text.encode()])
            case "twice":
                return quote(quote(text, safe=""), safe="")


PLAIN = (Encoding("symbols"), Encoding("lightly"), Encoding("lightly", case="lower"))
EVASIVE = (
    Encoding("symbols", case="mixed"),
    Encoding("lightly", "/**/"),
    Encoding("symbols", "/**/", "mixed"),
    Encoding("symbols", "\t", "lower"),
    Encoding("lightly", "\n"),
    Encoding("everything"),
    Encoding("twice"),
)


def signature(core: str) -> str:
    """A regex for a template's text in any encoding, once the gateway has decoded it once."""
    return "".join(map(_spellings, _TOKEN.findall(core)))


def _spellings(token: str) -> str:
    if token in ("{n}", "{i}"):
        return r"\d+"
    if len(token) > 2:
        return r"\w+"
    character = token[0]
    if character == " ":
        return _GAP
    if quote(character, safe="") == character:
        return re.escape(character)
    return f"(?:{re.escape(character)}|%{ord(character):02x})"

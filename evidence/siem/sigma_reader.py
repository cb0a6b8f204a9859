"""Reads a Sigma rule that an agent wrote. What would cost pySigma too much is refused first."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any

import yaml
from sigma.collection import SigmaCollection
from sigma.correlations import SigmaCorrelationRule
from sigma.exceptions import SigmaError
from sigma.rule import SigmaRule

from blueteam_env.errors import ActionError
from blueteam_env.evidence.regex import compile_regex

Rule = SigmaRule | SigmaCorrelationRule
MAX_LENGTH = 20_000
MAX_DOCUMENTS = 8
MAX_TESTS = 2000  # comparisons of a field with a value, once the modifiers have multiplied them
_MAX_DEPTH = 10  # of the YAML, and of a condition's brackets
_MAX_CONDITION_WORDS = 200
_MAX_CORRELATION_WORDS = 24
_MAX_REGEXES = 100
_KEYWORD = ("",)  # stands among the modifiers of a value that has no field
_COLUMNS = 20  # about so many are searched for a keyword
_DASH = re.compile(r"\B[-/]\b")  # as the windash modifier finds them
_OTHER_BASE = re.compile(r"0[xb0-7]\w*")  # YAML reads these as hexadecimal, binary or octal
_NOT_YAML = {
    "found character '`'": "send only the YAML, with no ``` fence or words around it",
    "found character '\\t'": "indent with spaces, not tabs",
    "found unknown escape": "put a value with backslashes in single quotes",
    "while scanning an alias": "put a value that starts * in quotes",
}


def read_rule(text: str) -> Rule:
    """The one rule in a YAML text. A correlation comes with the rules that it names.

    Raises:
        ActionError: It is not such a text, or is past a limit.
    """
    if len(text) > MAX_LENGTH:
        raise ActionError(f"the rule has {len(text)} characters; the limit is {MAX_LENGTH}")
    with sigma_mistakes():
        documents = _documents(text)
        if (tests := sum(map(_tests_in, documents))) > MAX_TESTS:
            raise ActionError(
                f"the rule expands to {tests} comparisons, and the limit is {MAX_TESTS}; "
                "use fewer values, or a regex in place of windash, base64offset or cidr"
            )
        collection = SigmaCollection.from_dicts(documents)
    named = {
        id(reference.rule)
        for each in collection.rules
        if isinstance(each, SigmaCorrelationRule)
        for reference in each.referenced_rules
    }
    outermost = [each for each in collection.rules if id(each) not in named]
    if len(outermost) != 1:
        raise ActionError(
            f"give one rule, not {len(outermost)}; further YAML documents are only for the rules "
            "that a correlation names"
        )
    return outermost[0]


def slips_in(text: str) -> list[str]:
    """Where a rule that `read_rule` accepts may not mean what its writer does."""
    return [slip for each in yaml.compose_all(text, yaml.SafeLoader) for slip in _slips(each)]


def _slips(node: yaml.Node, is_tested: bool = False) -> Iterator[str]:
    if isinstance(node, yaml.MappingNode):
        names = [str(key.value) for key, _ in node.value]
        for name, count in Counter(names).items():
            if count > 1:
                yield f"{name!r:.60} is given twice in one mapping, so only the last counts."
        if is_tested and "timeframe" in names:
            yield "timeframe has no effect; use a correlation."
        for name, (_, value) in zip(names, node.value, strict=True):
            yield from _slips(value, is_tested or name == "detection")
    elif isinstance(node, yaml.SequenceNode):
        for each in node.value:
            yield from _slips(each, is_tested)
    elif is_tested and isinstance(node, yaml.ScalarNode):
        yield from _slips_of_value(node)


def _slips_of_value(node: yaml.ScalarNode) -> Iterator[str]:
    if node.tag.endswith(":int") and _OTHER_BASE.fullmatch(node.value):
        yield f"{node.value:.60} is read as a number; put it in quotes to match that text."
    if node.style == '"' and not node.value.isprintable():
        yield f"{node.value!r:.60} holds a control character; put a path in single quotes."


@contextmanager
def sigma_mistakes() -> Iterator[None]:
    """pySigma checks few of a document's types, so a list in a mapping's place fails within it."""
    try:
        yield
    except ActionError:
        raise
    except yaml.YAMLError as error:
        fault = " ".join(str(error).split())
        advice = "".join(f"{each}; " for sign, each in _NOT_YAML.items() if sign in fault)
        raise ActionError(f"the rule is not YAML: {advice}{fault}") from None
    except SigmaError as error:
        raise ActionError(f"the rule is not valid Sigma: {error}") from None
    except RecursionError:
        raise ActionError("the rule refers to itself, or is nested too deeply") from None
    except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError) as error:
        raise ActionError(f"a part of the rule has a form that Sigma lacks ({error})") from None


def _documents(text: str) -> list[Any]:
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            raise ActionError("YAML aliases are not accepted; put a value that starts * in quotes")
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise ActionError(f"the YAML is nested deeper than the limit of {_MAX_DEPTH}")
    documents = [each for each in yaml.safe_load_all(text) if each is not None]
    if len(documents) > MAX_DOCUMENTS:
        raise ActionError(f"there are {len(documents)} documents; the limit is {MAX_DOCUMENTS}")
    if not documents or not all(isinstance(each, dict) for each in documents):
        raise ActionError("a rule is a YAML mapping, with title, logsource and detection")
    if any("action" in each or "filter" in each for each in documents):
        raise ActionError(
            "a document with `action` or `filter` at its top is not accepted; "
            "put exclusions under detection"
        )
    return documents


def _tests_in(document: dict[str, Any]) -> int:
    """How many comparisons it comes to. A condition pays for a selection each time it names it."""
    if "correlation" in document:
        if isinstance(condition := document["correlation"].get("condition"), str):
            _words(condition, _MAX_CORRELATION_WORDS)
        if isinstance(rules := document["correlation"].get("rules"), list):
            _words(" ".join(map(str, rules)), MAX_DOCUMENTS)
        return 0
    detection = dict(document.get("detection") or {})
    conditions = " ".join(map(str, _listed(detection.pop("condition", ""))))
    values = {str(name): list(_values(each, _KEYWORD)) for name, each in detection.items()}
    regexes = [str(v) for each in values.values() for v, modifiers in each if "re" in modifiers]
    if len(regexes) > _MAX_REGEXES:
        raise ActionError(f"the rule has {len(regexes)} regexes; the limit is {_MAX_REGEXES}")
    for pattern in regexes:
        compile_regex(pattern)
    sizes = {name: sum(_forms(*value) for value in each) for name, each in values.items()}
    words = ["*" if each == "them" else each for each in _words(conditions, _MAX_CONDITION_WORDS)]
    named = sum(size for word in words for name, size in sizes.items() if fnmatchcase(name, word))
    return max(named, sum(sizes.values()))


def _words(condition: str, limit: int) -> list[str]:
    words = re.findall(r"[\w*-]+", condition)
    if len(words) > limit:
        raise ActionError(f"a condition or a list of rules has more than {limit} words")
    depth = 0
    for character in condition:
        depth += (character == "(") - (character == ")")
        if depth > _MAX_DEPTH:
            raise ActionError(f"a condition's brackets are nested deeper than {_MAX_DEPTH}")
    return words


def _values(part: Any, modifiers: tuple[str, ...]) -> Iterator[tuple[Any, tuple[str, ...]]]:
    if isinstance(part, dict):
        for key, value in part.items():
            field, *named = str(key or "").split("|")
            given = (*named, *(() if field else _KEYWORD))
            if "expand" in given:
                raise ActionError("there are no placeholders to expand here; write the values out")
            if len(set(given)) < len(given):
                raise ActionError(f"{key!r:.80} has the same modifier twice")
            yield from _values(value, given)
    elif isinstance(part, list) and part:
        for each in part:
            yield from _values(each, modifiers)
    else:
        yield part, modifiers


def _forms(value: Any, modifiers: tuple[str, ...]) -> int:
    """The most values that one is turned into."""
    text = str(value)
    dashes = min(len(_DASH.findall(text)), 3) if "windash" in modifiers else 0  # pySigma's limit
    forms: int = 5**dashes * (3 if "base64offset" in modifiers else 1)
    if "cidr" in modifiers:
        prefix = text.partition("/")[2]
        forms *= 64 if ":" in text else 2 ** (-int(prefix) % 8) if prefix.isdecimal() else 1
    return forms * (_COLUMNS if "" in modifiers else 1)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]

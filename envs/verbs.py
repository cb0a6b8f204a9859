"""A verb is declared once, as a method. Its checks, schemas and prompt lines derive from that."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, ValidationError, create_model

from blueteam_env.envs.models import Model
from blueteam_env.errors import ActionError
from blueteam_env.validation import explain

F = TypeVar("F", bound=Callable[..., str])


@dataclass(frozen=True)
class Verb:
    """Something an agent can do."""

    method: Callable[..., str]
    read_only: bool = False
    slow: bool = False
    aliases: tuple[str, ...] = ()
    part: str | None = None  # the attribute that holds the episode this verb was borrowed from

    @property
    def name(self) -> str:
        return self.method.__name__

    @cached_property
    def parameters(self) -> tuple[inspect.Parameter, ...]:
        """The method's parameters after `self`, with their annotations resolved."""
        hints = get_type_hints(self.method, include_extras=True)
        _, *parameters = inspect.signature(self.method).parameters.values()
        return tuple(each.replace(annotation=hints[each.name]) for each in parameters)

    @cached_property
    def arguments(self) -> type[BaseModel]:
        """The model that checks the verb's arguments."""
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in self.parameters
        }
        return create_model(self.name, __base__=Model, **fields)

    @cached_property
    def usage(self) -> str:
        """Such as `read_file(path, max_bytes?, offset?)`."""
        names = (each.name + "?" * (each.default is not each.empty) for each in self.parameters)
        return f"{self.name}({', '.join(names)})"

    @cached_property
    def manual(self) -> str:
        """`usage`, and the fields of the objects that the arguments hold, which it leaves out."""
        objects = self.arguments.model_json_schema().get("$defs", {})
        return self.usage + "".join(
            f"; {name} is an object with {', '.join(schema['properties'])}"
            for name, schema in objects.items()
            if "properties" in schema
        )

    def call(self, episode: object, fields: Mapping[str, Any]) -> str:
        """Check the fields and run the verb."""
        try:
            arguments = self.arguments.model_validate(fields)
        except ValidationError as error:
            raise ActionError(f"{explain(error)}. Usage: {self.manual}") from None
        return self.method(getattr(episode, self.part) if self.part else episode, **vars(arguments))

    def through(self, part: str) -> "Verb":
        """This verb, for a composite episode that keeps its owner in the attribute `part`."""
        return replace(self, part=part)


def verb(
    *, read_only: bool = False, slow: bool = False, aliases: tuple[str, ...] = ()
) -> Callable[[F], F]:
    """Declare an episode's method to be a verb.

    The method has typed arguments and a docstring with an `Args:` section, which models read. It
    returns the step's `output`, or raises `ActionError` before it has changed anything.

    Args:
        read_only: It looks at the evidence and adds nothing to the answer.
        slow: It can take over a millisecond on a built-in task, so a server runs it off the loop.
        aliases: Other names that are accepted but not advertised.
    """

    def declare(method: F) -> F:
        vars(method)["verb"] = Verb(method, read_only, slow, aliases)
        return method

    return declare

"""The dials of the public site's traffic."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from blueteam_env.world.setting import Share

_CUNNING = 0.5


class SiteSetting(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """A kit is a program with the proxies and sessions that it runs on.

    Attributes:
        requests: About how many the log holds.
        attackers: Unrelated ones.
        spares: The mean number of kits that an attacker has besides its main one.
        tries: About how many a main kit makes during the log.
        fixed: How many traits a kit cannot drop. Nobody else has them all.
        costly: How many more a main kit can drop only at a cost.
        lookalikes: The share of shoppers that lack just one of some kit's fixed traits.
        partners: Approved programs that behave as attackers do.
        stealth: How much a program looks like a shopper.
    """

    requests: int = Field(ge=1000, le=200_000)
    attackers: int = Field(ge=1, le=6)
    spares: float = Field(ge=0, le=2)
    tries: int = Field(ge=150, le=2000)
    fixed: int = Field(ge=1, le=3)
    costly: int = Field(ge=0, le=3)
    lookalikes: float = Field(ge=0, le=0.8)
    partners: int = Field(ge=0, le=12)
    stealth: Share

    @property
    def is_cunning(self) -> bool:
        """Then fixed traits may be subtle, and attackers may share an errand or steal an id."""
        return self.stealth > _CUNNING

    @model_validator(mode="after")
    def _has_traits_enough(self) -> Self:
        if not self.is_cunning and (self.fixed > 2 or self.attackers > 4 or self.spares):
            raise ValueError(
                f"spares, 3 fixed traits or over 4 attackers need a stealth over {_CUNNING}"
            )
        if self.spares and self.fixed < 2:
            raise ValueError("spares need at least 2 fixed traits")
        return self

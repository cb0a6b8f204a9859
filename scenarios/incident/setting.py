"""The organisation, application and host of an incident, before anything has happened."""

from dataclasses import dataclass, replace
from datetime import timedelta

from blueteam_env.scenarios.cast import Cast, draw_cast
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.attack import Scene
from blueteam_env.scenarios.gateway.customers import Customers
from blueteam_env.scenarios.gateway.generator import draw_site
from blueteam_env.scenarios.host.install import install
from blueteam_env.scenarios.host.machine import Account, Machine
from blueteam_env.scenarios.host.tiers import TIERS, Tier
from blueteam_env.scenarios.incident.site import Site, facts
from blueteam_env.scenarios.wordlists import table

HOST_TIER = "t3_timeline"  # whose decoys the host has, and whose weights grade its report
_WEB_USER_ID = 33


@dataclass(frozen=True)
class Setting:
    """Times are true Unix times, as the gateway and the sensor keep them, unless they say not."""

    cast: Cast
    customers: Customers
    scene: Scene
    site: Site
    machine: Machine  # its times are `skew` seconds ahead
    skew: int
    start: float  # of the capture and of the gateway's log
    end: float  # when the evidence is collected, and the episode begins

    @property
    def host_tier(self) -> Tier:
        return TIERS[HOST_TIER]

    @property
    def web_user(self) -> Account:
        return Account(self.machine.platform["names"]["web_user"], _WEB_USER_ID, "/var/www")

    def store(self, time: float, url_path: str, content: bytes) -> str:
        """Have the application save an upload. Returns its path on the host."""
        path = f"{self.machine.app}/public{url_path}"
        self.machine.write(time + self.skew, path, content, owner=self.web_user.name)
        return path


def draw_setting(dice: Dice) -> Setting:
    cast = draw_cast(dice.fork("cast"))
    start = cast.working_time(dice)
    end = start + timedelta(seconds=dice.integer(6600, 7500))
    skew = dice.pick((-1, 1)) * dice.integer(3, 45)
    is_audited = dice.chance(0.7)  # it logs every program that is run
    tier = replace(TIERS[HOST_TIER], wipes_history=is_audited)
    now = end + timedelta(seconds=skew)
    # A web shell runs as this account, so a stock name would be an answer that can be guessed.
    web_user = dice.pick(facts("web_users")).format(site=cast.domain.partition(".")[0])
    machine = install(dice.fork("install"), cast, cast.servers["app"], now, tier, web_user)

    customers, scene = draw_site(dice.fork("site"), cast, brand="union", loudness=0.25)
    login = table("gateway/data/routes.toml")["forms"]["login"]
    names = customers.application.names
    form_path = dice.pick(login["paths"]).format_map(names)
    application = replace(customers.application, form=login, names={**names, "form": form_path})
    site = Site(dice.fork("bodies"), application, f"www.{cast.domain}")

    handler = facts("uploads")["handler"].format(folder=site.upload_folder, app=machine.app)
    config = machine.files["/etc/nginx/conf.d/app.conf"]
    machine.files["/etc/nginx/default.d/gallery.conf"] = replace(config, data=handler.encode())
    included = b"    include default.d/*.conf;\n    location / "
    machine.files["/etc/nginx/conf.d/app.conf"] = replace(
        config, data=config.data.replace(b"    location / ", included)
    )
    return Setting(
        cast=cast,
        customers=replace(customers, application=application),
        scene=replace(scene, targets=application.targets(dice)),
        site=site,
        machine=machine,
        skew=skew,
        start=start.timestamp(),
        end=end.timestamp(),
    )

"""What sets the four tasks apart. A fraction is the chance that a scenario has the feature."""

from dataclasses import dataclass

from blueteam_env.scenarios.host.entry import WAYS_IN


@dataclass(frozen=True)
class Tier:
    """One level of difficulty."""

    travellers: int  # honest logins from an address that is never seen again
    ways_in: tuple[str, ...] = tuple(WAYS_IN)
    forgotten_password: float = 0.3  # for each traveller
    second_visit: float = 0.0
    may_be_clean: bool = False
    wipes_history: bool = False  # so the host is audited, or nothing would be left to find
    rotated_logs: bool = False
    two_zones: bool = False
    forged_times: float = 0.0
    scrubbed_log: float = 0.0
    traveller_installs: float = 0.0
    lures: bool = False


TIERS = {
    "t1_login": Tier(travellers=1, forgotten_password=0),
    "t2_modified": Tier(travellers=3, second_visit=0.2),
    "t3_timeline": Tier(travellers=3, second_visit=0.35),
    "expert": Tier(
        travellers=4,
        second_visit=0.5,
        may_be_clean=True,
        wipes_history=True,
        rotated_logs=True,
        two_zones=True,
        forged_times=0.8,
        scrubbed_log=0.4,
        traveller_installs=0.6,
        lures=True,
    ),
}

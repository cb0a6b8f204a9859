"""Checks that an imported answer key leaves an agent something to tell apart."""

from blueteam_env.errors import InputError

_MIN_BENIGN_SHARE = 0.10


def check_balance(*, malicious: int, benign: int, unit: str) -> list[str]:
    """Refuse a key that selects nothing or everything. Returns any warnings.

    Args:
        unit: What was counted, such as "packets".
    """
    total = malicious + benign
    if not malicious:
        raise InputError(f"the key selects none of the {total} {unit}, so there is nothing to find")
    if not benign:
        raise InputError(f"the key selects all {total} {unit}, so there is nothing to tell apart")
    if benign < _MIN_BENIGN_SHARE * total:
        return [f"only {benign} of {total} {unit} are benign (under 10%), so the score is coarse"]
    return []

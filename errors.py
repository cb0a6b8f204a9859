"""The three ways in which a caller can be wrong. Each message names the cause."""


class BlueteamError(ValueError):
    """Base of the errors that are shown to a user as one message, with no traceback."""


class ActionError(BlueteamError):
    """An agent's mistake. It costs a step and comes back as `action_error`."""


class ProtocolError(BlueteamError):
    """A misuse of the episode protocol. The session and any running episode survive it."""


class EpisodeStateError(ProtocolError):
    """A call that is well formed but out of turn, such as a step before reset or after done."""


class InputError(BlueteamError):
    """A file, option or setting that cannot be used."""

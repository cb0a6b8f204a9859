"""The ways in which asking a model can fail, each of which has its own remedy."""

from blueteam_env.errors import InputError


class EndpointError(Exception):
    """The endpoint failed, retries included. It says nothing about the model's skill."""


class PassingError(EndpointError):
    """The same request may work a moment later."""


class BusyError(EndpointError):
    """The endpoint wants fewer requests for a while, from every episode."""


class BadRequestError(EndpointError):
    """The endpoint will never take this request."""


class ToolsRefusedError(BadRequestError):
    """The endpoint does not take `tools`."""


class TooLongError(BadRequestError):
    """The conversation does not fit the model's context."""


class StopRunError(EndpointError, InputError):
    """No episode can be played until a setting, the key or the account changes."""


class ModelRefusedError(Exception):
    """The model, or its provider's filter, declined the task. That is a result, and scores 0."""

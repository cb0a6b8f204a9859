"""Which model to ask, and how."""

import os
from typing import Any

from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationError

from blueteam_env.errors import InputError
from blueteam_env.validation import explain

DEFAULT_BASE_URL = HttpUrl("https://router.huggingface.co/v1")


class ModelOptions(BaseModel, frozen=True, alias_generator=str.upper, allow_inf_nan=False):
    """Each is set by the environment variable of the same name in capitals."""

    model_name: str
    api_base_url: HttpUrl = DEFAULT_BASE_URL
    api_key: SecretStr | None = None
    api_timeout: float = Field(120, gt=0)
    api_retries: int = Field(4, ge=0)
    # Left to the endpoint unless given: some models refuse any value but their own.
    model_temperature: float | None = Field(None, ge=0)
    model_max_tokens: int | None = Field(None, gt=0)
    model_context_tokens: int = Field(24_000, ge=1000)


def model_options(**flags: Any) -> ModelOptions:
    """The options in the environment, overridden by those `flags` that are not None."""
    values = {name: value.strip() for name, value in os.environ.items() if value.strip()}
    values |= {name.upper(): value for name, value in flags.items() if value is not None}
    if "HF_TOKEN" in values:
        values.setdefault("API_KEY", values["HF_TOKEN"])
    if "MODEL_NAME" not in values:
        raise InputError("set MODEL_NAME to the model that the endpoint should run")
    try:
        options = ModelOptions.model_validate(values)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    if options.api_key is None and options.api_base_url == DEFAULT_BASE_URL:
        raise InputError(f"{DEFAULT_BASE_URL} needs API_KEY or HF_TOKEN; or set API_BASE_URL")
    return options

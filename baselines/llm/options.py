"""Which model to ask, and how."""

import json
import os
import re
from typing import Any, Literal
from urllib.parse import unquote

from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationError, field_validator

from blueteam_env.errors import InputError
from blueteam_env.validation import explain

DEFAULT_BASE_URL = HttpUrl("https://router.huggingface.co/v1")

_OPENAI_HOST = re.compile(r"([\w-]+\.)?api\.openai\.com")  # with its regions
_SECRET_NAME = re.compile(r"(^|api.?)key$|secret|password|authorization|(^|access.?)token$", re.I)
_THE_AGENTS_FIELDS = ("model", "messages", "input", "tools", "stream", "background")


class ModelOptions(BaseModel, frozen=True, alias_generator=str.upper, allow_inf_nan=False):
    """Each is set by the environment variable of the same name in capitals."""

    model_name: str
    api_base_url: HttpUrl = DEFAULT_BASE_URL
    api_key: SecretStr | None = None
    api_timeout: float = Field(600, gt=0)
    api_retries: int = Field(4, ge=0)
    api_busy_wait: float = Field(600, ge=0, le=7 * 86_400)
    model_api: Literal["chat", "responses"] = "chat"
    # Left to the endpoint unless given: some models refuse any value but their own.
    model_temperature: float | None = Field(None, ge=0)
    model_max_tokens: int | None = Field(None, gt=0)
    model_reasoning_effort: str | None = Field(None, min_length=1)
    model_extra_body: dict[str, Any] = {}
    model_context_tokens: int | None = Field(None, ge=1000)

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not re.fullmatch(r"[ -~]+", key.get_secret_value()):
            raise ValueError("it holds a character that is not printable ASCII")
        return key

    @field_validator("model_extra_body", mode="before")
    @classmethod
    def _is_a_json_object(cls, given: Any) -> Any:
        try:
            body = json.loads(given) if isinstance(given, str) else given
            json.dumps(body, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise ValueError('--extra-body must be a JSON object, such as {"top_p": 0.9}')
        if taken := [name for name in _THE_AGENTS_FIELDS if name in body]:
            raise ValueError(f"--extra-body cannot set {taken[0]}, which the agent decides")
        return body

    @property
    def is_openai(self) -> bool:
        url = self.api_base_url
        return url.scheme == "https" and bool(_OPENAI_HOST.fullmatch(url.host or ""))

    @property
    def public_url(self) -> str:
        """The endpoint without user, password, query or key."""
        url = self.api_base_url
        port = "" if (url.scheme, url.port) in (("http", 80), ("https", 443)) else f":{url.port}"
        path = (url.path or "").rstrip("/")
        if self.api_key:
            path = re.sub(rf"/{re.escape(self.api_key.get_secret_value())}(?=/|$)", "/[key]", path)
        return f"{url.scheme}://{url.host}{port}{path}"

    @property
    def public_extra_body(self) -> dict[str, Any]:
        """The extra body, but for the values whose names say that they are credentials."""
        public: dict[str, Any] = json.loads(json.dumps(self.model_extra_body), object_hook=_masked)
        return public

    def without_secrets(self, text: str) -> str:
        url = self.api_base_url
        secrets = [
            self.api_key.get_secret_value() if self.api_key else "",
            unquote(url.password or url.username or ""),
            *(value for name, value in url.query_params() if _SECRET_NAME.search(name)),
            *_secrets_in(self.model_extra_body),
        ]
        for secret in filter(None, secrets):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[key]", text)
        return text


def _is_secret(name: str, value: Any) -> bool:
    return isinstance(value, str) and bool(_SECRET_NAME.search(name))


def _masked(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: "[key]" if _is_secret(name, value) else value for name, value in fields.items()}


def _secrets_in(node: Any) -> list[str]:
    if isinstance(node, dict):
        own = [value for name, value in node.items() if _is_secret(name, value)]
        return own + _secrets_in(list(node.values()))
    return [each for item in node for each in _secrets_in(item)] if isinstance(node, list) else []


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

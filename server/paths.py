"""Paths as the routes see them."""

from starlette.types import Scope


def route_path(scope: Scope) -> str:
    """The request's path, without the prefix that a proxy serves the app under."""
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    return path

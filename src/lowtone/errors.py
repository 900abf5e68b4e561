"""Errors meant for users."""

from importlib import import_module
from typing import Any


class LowtoneError(Exception):
    """Bad input. The message names the cause and the remedy; the command exits with status 2."""


class AudioError(LowtoneError):
    """One recording cannot be used. The message gives the cause but not the path."""


def require_extra(module: str, extra: str) -> Any:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise LowtoneError(
            f'This needs {module}. In lowtone\'s source folder, run: pip install ".[{extra}]"'
        ) from error

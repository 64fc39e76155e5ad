"""Optional dependencies."""

from importlib import import_module
from typing import Any

from .checks import UsageError


class MissingModuleError(ModuleNotFoundError, UsageError):
    """Something that the user has to install."""


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingModuleError(
            f'This needs the extra "{extra}" ({error}). In a clone of tw-envs, run: pip install ".[{extra}]"'
        ) from error

"""Optional dependencies."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'This needs the extra "{extra}" ({error}). In a clone of tw-envs, run: pip install ".[{extra}]"'
        ) from error

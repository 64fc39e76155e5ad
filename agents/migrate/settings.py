"""A run's settings, as formats 1 and 2 stored them in runs and in benchmark results."""

from copy import deepcopy
from typing import Any


def upgraded_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """The same run in today's words."""
    settings = {"keep": "last", **deepcopy(stored)}
    options = settings.get("options", {})
    if options.get("double") and options.get("target_update_interval") == 0:  # which then meant the default
        del options["target_update_interval"]
    return settings

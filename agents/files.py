"""Where the shipped data lies, and how records are written."""

import json
from importlib import resources
from pathlib import Path
from typing import Any

from tw_envs.common.files import write_atomically

DATA = Path(str(resources.files("tw_agents.data")))


def write_json(path: Path, record: dict[str, Any]) -> None:
    """One line for each top-level key: easy to read and to diff, without a line for every number."""
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    write_atomically(path, f"{{\n{lines}\n}}\n".encode())

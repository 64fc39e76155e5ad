"""Files that a kill or a full disk cannot leave half written, and the data that ships with the package."""

import json
import os
from importlib import resources
from pathlib import Path
from typing import Any

DATA = Path(str(resources.files("tw_agents.data")))


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, record: dict[str, Any]) -> None:
    """One line for each top-level key: easy to read and to diff, without a line for every number."""
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    write_atomically(path, f"{{\n{lines}\n}}\n".encode())

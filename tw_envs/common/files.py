"""Files that a kill or a full disk cannot leave half written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_DRAFT = ".draft-"


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A file or folder of the same name to write, which becomes `path` if nothing goes wrong.

    No link is followed, and an error names `path`.
    """
    try:
        with TemporaryDirectory(prefix=_DRAFT, dir=path.parent) as folder:
            yield (draft := Path(folder, path.name))
            if draft.is_file():
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        if error.filename is not None and _DRAFT not in str(error.filename):  # it is about another file
            raise
        if error.errno is None:
            raise OSError(f"{error}: {str(path)!r}") from error
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_atomically(path: Path, content: bytes) -> None:
    with drafting(path) as draft:
        draft.write_bytes(content)

"""Recognises TextWorld's rule sets."""

import hashlib
import re
from functools import lru_cache

from .game import Logic, UnknownGame

_COMMENT = re.compile(r"^\s*#.*|(?<=;)\s*#.*", re.MULTILINE)
_TYPE = re.compile(r"^(?=type )", re.MULTILINE)

_KNOWN = {
    "c202c98cb854eb04": Logic(),  # custom, simple and treasure hunter
    "15b3c36113bbd64c": Logic(),  # coin collector, which has only some of their types
    "8a5e1a3615c432c9": Logic(cooking=True),
    "a82d82785a87d2ea": Logic(cooking=True, slots=True),
    "3b5f9c9ab664686f": Logic(cooking=True, slots=True, offers_inventory=False),  # GATA's games
    "d36d68b4b82c023f": Logic(slots=True, offers_inventory=False, tidying=True),  # TextWorld Commonsense
}


def recognise(source: str) -> Logic:
    if (logic := _KNOWN.get(fingerprint(source))) is None:
        raise UnknownGame("has other rules than those of TextWorld's challenges")
    return logic


@lru_cache(maxsize=16)
def fingerprint(source: str) -> str:
    """A hash that ignores comments, spacing and the order of the types, which is that of a folder's listing."""
    types = (" ".join(text.split()) for text in _TYPE.split(_COMMENT.sub("", source)))
    return hashlib.sha256("\n".join(sorted(filter(None, types))).encode()).hexdigest()[:16]

"""Builds a vocabulary for the user's games."""

from collections.abc import Iterable
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..text.tokenizer import tokenize
from ..text.vocabulary import Vocabulary


def vocabulary_for(descriptions: Iterable[dict[str, Any]]) -> Vocabulary:
    """The games' own texts, and all that TextWorld's grammars and rules can say.

    The grammars' words are there so that games held out of the list seldom bring an unknown one.
    """
    texts = [resources.files(__package__).joinpath("replies.txt").read_text("utf-8")]
    for description in descriptions:
        texts.append(description["objective"] or "")
        texts += [info.get(key) or "" for info in description["infos"].values() for key in ("name", "desc")]
    spec = find_spec("textworld")
    assert spec is not None
    package = Path(str(spec.origin)).parent
    for file in (*package.rglob("*.twg"), *package.rglob("*.twl")):
        texts += [
            line.partition(":")[2] if file.suffix == ".twg" else line for line in file.read_text("utf-8").splitlines()
        ]
    words = {word for text in texts for word in tokenize(text) if "_" not in word}
    return Vocabulary(sorted(words | {str(number) for number in range(101)}))

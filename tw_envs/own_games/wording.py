"""Builds a vocabulary for the user's games."""

from collections.abc import Iterable
from importlib import resources
from typing import Any

from ..text.grammar import textworld_folder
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
    package = textworld_folder()
    for file in (*package.rglob("*.twg"), *package.rglob("*.twl")):
        texts += [
            line.partition(":")[2] if file.suffix == ".twg" else line for line in file.read_text("utf-8").splitlines()
        ]
    words = {word for text in texts for word in tokenize(text) if "_" not in word}
    return Vocabulary(sorted(words | {str(number) for number in range(101)}))

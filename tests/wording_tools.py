"""What the grammars and the native engine can say, found by reading them and not by playing."""

import ast
import re
from pathlib import Path

import tw_envs
from tw_envs.qait.catalogue import BY_KIND
from tw_envs.text.tokenizer import tokenize

COIN_SYMBOLS = ["room_name", "ordinary_adj", "dec", "room_desc_(dir)"]
QAIT_SYMBOLS = [
    *"dec ordinary_adj room_desc_(d) room_desc_(dir) container container_filled emptyreaction".split(),
    *"supporter supporter_empty supporter_filled".split(),
    *(f"examine_{kind}" for kind in BY_KIND),
]
QUEST_SYMBOLS = [
    *"dec ordinary_adj room_desc_(dir) container container_filled emptyreaction supporter supporter_empty".split(),
    *"supporter_filled prologue prologue_one_action epilogue action_separator go/west go/east take take/c".split(),
    *"unlock_key open insert put".split(),
]
SYMBOL = re.compile(r"#([^#]+)#")
PLACEHOLDER = re.compile(r"\((?:name|name-n|name-adj|dir|state|contents|r|c|s|k)\)s?|\|")


def reachable_words(rules, symbol):
    words = set()
    for alternative in rules[symbol]:
        words.update(tokenize(PLACEHOLDER.sub(" ", SYMBOL.sub(" ", alternative))))
        for inner in set(SYMBOL.findall(alternative)):
            words |= reachable_words(rules, inner)
    return words


def most_tokens(rules, symbol):
    """The length of the longest expansion, with two tokens for each placeholder."""
    return max(
        len(tokenize(PLACEHOLDER.sub(" x x ", SYMBOL.sub(" ", alternative))))
        + sum(most_tokens(rules, inner) for inner in SYMBOL.findall(alternative))
        for alternative in set(rules[symbol])
    )


def sentence_words(*patterns):
    """The words of every capitalised sentence in these source files, less docstrings and errors."""
    words = set()
    for file in (file for pattern in patterns for file in Path(tw_envs.__file__).parent.glob(pattern)):
        tree = ast.parse(file.read_text("utf-8"))
        for statement in [node for node in ast.walk(tree) if isinstance(node, ast.Return | ast.Assign | ast.AugAssign)]:
            for node in ast.walk(statement):
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and "\n" not in node.value:
                    words.update(tokenize(node.value.replace("{}", " ")) if " " in node.value else [])
    return words

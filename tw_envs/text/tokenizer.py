"""From text to lower-case tokens, and back to something that people like to read."""

import re

PAD, UNKNOWN, SEPARATOR = "<pad>", "<unk>", "<|>"

# Quotation marks are dropped, because Inform rewrites them as it prints.
_TOKEN = re.compile(
    r"""<unk>|<\|>|-=|=-
    | \w+(?:-\w+)*(?:'t\b)?
    | '(?:s|re|ve|ll|d|m)\b
    | [^\w\s"']""",
    re.VERBOSE,
)
_LOOSE_SPACE = re.compile(r" (?=[.,!?:;)'])|(?<=\() ")
_SENTENCE_START = re.compile(r"(?:^|[.!?] |-= |=- |\) )[a-z]|\bi\b")


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


def prose(spaced_tokens: str, in_mid_sentence: bool = False) -> str:
    """Close up punctuation and capitalise sentences. The result tokenizes as its input does."""
    text = _LOOSE_SPACE.sub("", spaced_tokens)
    if in_mid_sentence:
        return _SENTENCE_START.sub(lambda match: match[0].upper(), f" {text}")[1:]
    return _SENTENCE_START.sub(lambda match: match[0].upper(), text)


def closed_up(first: str, second: str) -> str:
    """One text after another, with a space unless a mark wants none."""
    is_tight = not (first and second) or first.endswith("(") or second.startswith((*".,!?:;)", "'s"))
    return first + second if is_tight else f"{first} {second}"

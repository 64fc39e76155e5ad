"""Finds the command in what a language model writes."""

import json
import re

_THOUGHT_TAGS = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|analysis"
_THOUGHT_EDGE = re.compile(
    rf"(?P<start><(?:\w+:)?(?:{_THOUGHT_TAGS})>|\[THINK\]|◁think▷|<\|channel\|>analysis)"
    rf"|</(?:\w+:)?(?:{_THOUGHT_TAGS})>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>",
    re.I,
)
_THOUGHT_LABEL = re.compile(r"[ \t*#>]*(?:thoughts?|think|thinking|reasoning|plan)[ *\d]{0,8}:", re.I)
_IMAGINED = re.compile(r"\n[ \t*#]{0,8}(?:(?:observation|obs|user)[ *\d]{0,8}:|<observation>)", re.I)

_NAME = r"(?:(?:next|final|my|best|chosen)[ _]){0,2}(?:action|command|move|act|answer)"
_LABEL = re.compile(rf"^[ \t#>-]{{0,8}}(?:\d+\. )?\**({_NAME})[ *\d]{{0,8}}:", re.I | re.M)
# Within a line, a label follows a sentence or has a capital. "I weighed the action: take knife" has none.
_LABEL_IN_LINE = re.compile(rf"(?:(?<=[.!?;]) +|(?<=\S) (?-i:(?=\**[A-Z])))\**({_NAME})[ *\d]{{0,8}}:", re.I)
_NEXT_LABEL = re.compile(r" \**(?:observation|thought|action) ?\d*:", re.I)
_TAG = re.compile(r"<(action|command|move|answer)>([^<]*)(?:</\1>|\Z)", re.I)
_BOX = re.compile(r"\\boxed\{+(?:\\text\w{0,4}\{)?([^{}]*)\}")
_PAIR = re.compile(rf"[{{,]\s*([\"'])({_NAME})\1\s*:\s*([\"'])([^\n]*?)\3\s*[,}}]", re.I)
_FENCE = re.compile(r"```(?:[\w-]*[ \t\r]*\n(?!```))?(.*?)```", re.S)
_EDGES = " \t\r\n>\"'`*$“”‘’«»"  # noqa: RUF001
_MOST_READ = 20_000  # characters, after the thoughts are gone


def command_in(reply: str) -> str:
    """The first command that is marked as one, or else all that is said aloud.

    What is labelled as an answer keeps that word before it, since `inventory` can be an answer or a command.
    """
    if reply.replace(" ", "").isalnum():  # every form has some mark
        return reply.strip()
    said = without_thoughts(reply)[:_MOST_READ]
    real = _IMAGINED.split(said, 1)[0]
    return bare(_marked(real) or _aloud(real).strip() or _marked(said) or "")


def without_thoughts(reply: str) -> str:
    """A thought may lack its start, which many templates write into the prompt, or its end, if it was cut off."""
    said, is_thinking, place = "", False, 0
    for edge in _THOUGHT_EDGE.finditer(reply):
        if not is_thinking:
            said = f"{said}{reply[place : edge.start()]}\n" if edge["start"] else ""
        is_thinking, place = bool(edge["start"]), edge.end()
    return (said if is_thinking else said + reply[place:]).strip()


def bare(command: str) -> str:
    """A command without quotation marks, emphasis or a closing mark."""
    return command.strip(_EDGES).rstrip(_EDGES + ".!")


def _aloud(said: str) -> str:
    return "\n".join(line for line in said.splitlines() if not _THOUGHT_LABEL.match(line))


def _marked(said: str) -> str | None:
    """Lines of thought count only where there are no others, and then only from a mark on."""
    text = _aloud(said).strip() or said
    if command := _first_mark(text):
        return command
    if label := _LABEL_IN_LINE.search(text):
        return _after(label)
    return fence[1] if (fence := _FENCE.search(text)) else None


def _first_mark(said: str) -> str | None:
    found = [(match.start(), match[match.re.groups]) for match in (_TAG.search(said), _BOX.search(said)) if match]
    if pair := _PAIR.search(said):
        found.append((pair.start(), _as_named(pair[2], _unescaped(pair[4]))))
    if label := _LABEL.search(said):
        found.append((label.start(), _after(label)))
    return min(found)[1] if found else None


def _after(label: re.Match[str]) -> str:
    rest = label.string[label.end() :].lstrip(" \t\r\n*")
    fence = _FENCE.match(rest)
    line = _NEXT_LABEL.split((fence[1].strip() if fence else rest).partition("\n")[0], 1)[0]
    inner = _TAG.search(line) or _BOX.search(line)
    return _as_named(label[1], inner[inner.re.groups] if inner else line)


def _as_named(label: str, command: str) -> str:
    return f"answer {bare(command)}" if label.lower().endswith("answer") else command


def _unescaped(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"'))
    except ValueError:
        return text

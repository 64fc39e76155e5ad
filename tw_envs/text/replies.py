"""Finds the command in what a language model writes."""

import json
import re

_THOUGHT = r"think(?:ing)?|thoughts?|reason(?:ing)?|reflection|scratch_?pad|analysis|plan|(?:inner_)?monologue"
_THOUGHT_EDGE = re.compile(
    rf"(?P<start><(?:\w+:)?(?:{_THOUGHT})(?: [^<>]{{0,80}})?>|\[(?:{_THOUGHT})\]|◁think▷"
    rf"|<\|(?:begin_of|start)_(?:{_THOUGHT})\|>|<\|channel\|?>(?:{_THOUGHT}))"
    rf"|</(?:\w+:)?(?:{_THOUGHT}) ?>|\[/(?:{_THOUGHT})\]|◁/think▷"
    rf"|<\|end(?:_of)?_(?:{_THOUGHT})\|>|<\|channel\|>final<\|message\|>|<channel\|>",
    re.I,
)
_CONTROL_TOKEN = re.compile(r"<\|(?!action\|>|begin_of_box\|>)\w+\|>|</s>|<end_of_turn>", re.I)

_NAME = r"(?:(?:next|final|my|your|best|chosen)[ _]){0,2}(?:action|command|move|act|answer)"
_COLON = r"[ *\d]{0,8}[:：]"  # noqa: RUF001
_LINE_START = r"^[ \t#>-]{0,8}(?:\d+\. )?\**"
# A label that stands alone has its thought on the next line.
_THOUGHT_LINE = re.compile(
    rf"^[ \t*#>]{{0,8}}(?:{_THOUGHT}){_COLON}(?:[ \t\r*]*\n(?![ \t*#>]*{_NAME}{_COLON}))?.*", re.I | re.M
)
_OBSERVATION_LINE = re.compile(rf"^[ \t*#]{{0,8}}(?:(?:observation|obs|user){_COLON}|<observation>).*", re.I | re.M)
_LABEL = re.compile(rf"{_LINE_START}({_NAME})(?:{_COLON}|(?<=action|ommand)[ *\r]*\n)", re.I | re.M)
_FINAL_LABEL = re.compile(rf"{_LINE_START}(final[ _](?:action|command|move)){_COLON}", re.I | re.M)
# Within a line, a label follows a sentence or has a capital. "I weighed the action: take knife" has none.
_LABEL_IN_LINE = re.compile(rf"(?<=\S)(?:(?<=[.!?;]) +| (?-i:(?=\**[A-Z])))\**({_NAME}){_COLON}", re.I)
_NEXT_LABEL = re.compile(rf" \**(?:observation|thought|action){_COLON}", re.I)
_TAGS = "action|command|move|answer"
_TAG = re.compile(
    rf"(?:<(?:{_TAGS})(?: [^<>]{{0,80}})?>|\[(?:{_TAGS})\]|<\|(?:action|begin_of_box)\|>)"
    rf"([^<]*?)(?:</(?:{_TAGS})>|\[/(?:{_TAGS})\]|\Z)",
    re.I,
)
_BOX = re.compile(r"\\boxed\{+(?:\\(?:text|math)\w{0,4}\{)?([^{}]*)\}")
_PAIR = re.compile(rf"[{{,]\s*([\"'])({_NAME})\1\s*:\s*([\"'])((?!\3)[^\n]+?)\3\s*[,}}]", re.I)
_JSON = re.compile(r"(?:```\w*\s*)?\{\s*[\"']")
_FENCE = re.compile(r"```(?:[\w-]*[ \t\r]*\n(?!```))?(.*?)```", re.S)
_ENCLOSED = re.compile(r"\[([^][]*)\]|<([^<>]*)>|(?:-|\d\.) (.*)")  # or the only item of a list
_EDGES = " \t\r\n>\"'`*$“”‘’«»\ufeff\u200b"  # noqa: RUF001
_MOST_READ = 20_000  # characters, after the thoughts are gone


def command_in(reply: str) -> str:
    """The first command that is marked as one, or else all that is said aloud.

    What is labelled as an answer keeps that word before it, since `inventory` can be an answer or a command.
    """
    if reply.replace(" ", "").isalnum():  # every form has some mark
        return reply.strip()
    said = _CONTROL_TOKEN.sub("\n", without_thoughts(reply)[:_MOST_READ]).strip()
    imagined = _OBSERVATION_LINE.search(said, 1)  # a first line only repeats what the game has said
    real = said[: imagined.start()] if imagined else said
    command = (_marked(real) or _aloud(real) or _marked(said) or "").strip()
    enclosed = _ENCLOSED.fullmatch(command.rstrip("."))
    return bare(enclosed[enclosed.lastindex or 0] if enclosed else command)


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
    return _OBSERVATION_LINE.sub("", _THOUGHT_LINE.sub("", said)).strip()


def _marked(said: str) -> str | None:
    """Lines of thought count only where there are no others, and then only from a mark on."""
    text = _aloud(said) or said
    if command := _first_mark(text):
        return command
    if label := _LABEL_IN_LINE.search(text):
        return _after(label)
    return fence[1] if (fence := _FENCE.search(text)) else None


def _first_mark(said: str) -> str | None:
    found = []
    if pair := _PAIR.search(said):  # in JSON, other marks lie in the texts of other keys
        found.append((-1 if _JSON.match(said) else pair.start(), _as_named(pair[2], _unescaped(pair[4]))))
    if tag := _TAG.search(said):
        found.append((tag.start(), _first_mark(tag[1].replace("[", " ").replace("]", " ")) or tag[1]))
    if box := _BOX.search(said):
        found.append((box.start(), _unboxed(box)))
    if label := _FINAL_LABEL.search(said) or _LABEL.search(said):
        found.append((label.start(), _after(label)))
    return min(found)[1] if found else None


def _after(label: re.Match[str]) -> str:
    rest = label.string[label.end() :].lstrip(" \t\r\n*")
    fence = _FENCE.match(rest)
    line = _NEXT_LABEL.split((fence[1].strip() if fence else rest).partition("\n")[0], 1)[0]
    if box := _BOX.search(line):
        return _as_named(label[1], _unboxed(box))
    return _as_named(label[1], tag[1] if (tag := _TAG.search(line)) else line)


def _as_named(label: str, command: str) -> str:
    return f"answer {bare(command)}" if label.lower().endswith("answer") else command


def _unboxed(box: re.Match[str]) -> str:
    return re.sub(r"\\[ ,;]|~", " ", box[1])  # LaTeX's spaces


def _unescaped(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"'))
    except ValueError:
        return text

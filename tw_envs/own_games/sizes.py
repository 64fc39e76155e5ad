"""Token spaces that hold any state of a game."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import prod

from ..core.choice_env import Sizes
from ..engines.tw_make.admissible import most_commands
from ..engines.tw_make.game import CONTAINERS, DOOR, SUPPORTERS, Game
from ..engines.tw_make.loading import Json, objective_of
from ..text.tokenizer import tokenize
from .wording import MARKUP, SAYING

LARGEST = Sizes(4096, 256, 65_536, 65_536)
# Sizes go up in steps from a generous least, so that an agent fits other games like those that it learned.
_LEAST, _STEPS = Sizes(64, 12, 512, 256), Sizes(64, 4, 128, 128)
_FIXED = CONTAINERS | SUPPORTERS | {DOOR, "r"}
_STOCK_PHRASES = 100  # tokens of the inventory's and the floor's sentences, a reply, the score and the ending
_TEMPLATE = re.compile(r'::\s*"([^"]*)"\s*::\s*"')
_TYPE, _PLACEHOLDER = re.compile(r"^type (\w+)\s*:([\w, ]+)", re.MULTILINE), re.compile(r"\{(\w+)'*\}")


def ample_for_all(each: Iterable[Sizes]) -> Sizes:
    needed = map(max, zip(_LEAST, *each, strict=True))
    return Sizes(*(min(size + -size % step, most) for size, step, most in zip(needed, _STEPS, LARGEST, strict=True)))


def sizes_for(data: Json, native: Game | None) -> Sizes:
    """Upper bounds: every branch of a description is counted, and every thing is taken to be in sight."""
    infos, logic = [info for _, info in data["infos"]], data["KB"]["logic"]
    templates = set(_TEMPLATE.findall(logic))
    longest_name = max(_length(info["name"]) for info in infos)
    command = max(
        (_length(_PLACEHOLDER.sub("", each)) + each.count("{") * longest_name for each in templates), default=1
    )
    # In a list a thing has an article, a cut, a cooking and a comma.
    portable = (info for info in infos if info["name"] and info["type"] not in _FIXED)
    listing = sum(_length(info["name"]) + _length(info.get("indefinite") or "a") + 3 for info in portable)

    def described(info: Json) -> int:
        text = info["desc"] or ""
        tags = Counter(tag for tag in MARKUP.findall(text) if not tag.startswith(("[if", "[else", "[other", "[end")))
        listings = max((count for tag, count in tags.items() if "list" in tag), default=0)
        others = sum(count for tag, count in tags.items() if "list" not in tag)
        return _length(MARKUP.sub(" ", text)) + (others + 1) * (longest_name + 2) + max(listings, 1) * listing

    room = max(described(info) for info in infos if info["type"] == "r")
    reply = max(map(described, infos)) + max(map(_length, SAYING.findall(logic)), default=0)
    commands = most_commands(native) if native else _most_by_templates(data, templates)
    return Sizes(commands, command, 3 * command + room + reply + _STOCK_PHRASES, _length(objective_of(data)))


def _length(text: str | None) -> int:
    """A number may be read digit by digit."""
    return sum(len(word) if word.isdecimal() else 1 for word in tokenize(text or ""))


def _most_by_templates(data: Json, templates: set[str]) -> int:
    """For rules that are not known: each command, with any things of its types that one room can hold."""
    parents = {kind: re.findall(r"\w+", above) for kind, above in _TYPE.findall(data["KB"]["logic"])}
    kinds = {entity: _ancestors(info["type"], parents) for entity, info in data["infos"]}
    anchored: dict[str, set[str]] = defaultdict(set)
    for fact in data["world"]:
        names = [argument["name"] for argument in fact["arguments"]]
        if fact["name"] == "at" and not kinds[names[0]].isdisjoint(_FIXED) and "o" not in kinds[names[0]]:
            anchored[names[1]].add(names[0])
    loose = kinds.keys() - set().union(*anchored.values())
    counts = (Counter(kind for each in loose | own for kind in kinds[each]) for own in (set(), *anchored.values()))
    return max(sum(prod(here[kind] for kind in _PLACEHOLDER.findall(each)) for each in templates) for here in counts)


def _ancestors(kind: str, parents: Mapping[str, list[str]]) -> set[str]:
    found = [kind]
    for each in found:
        found += [parent for parent in parents.get(each, ()) if parent not in found]
    return set(found)

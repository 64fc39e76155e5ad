"""Users' names in a plot. Matplotlib's own font has no Chinese or Japanese, and would draw empty boxes."""

from collections.abc import Iterable

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_OWN_FONT = "DejaVu Sans"


class Lettering:
    """Finds installed fonts for the names. A name that none of them can draw gets a number, which `note` explains."""

    def __init__(self, names: Iterable[str]) -> None:
        names = list(dict.fromkeys(names))
        missing = _lacking(font_manager.findfont(_OWN_FONT), set("".join("".join(names).split())))
        self.families, borrowed = [_OWN_FONT], missing
        for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name, font.fname)):
            # The last resort has a box for every character.
            is_plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
            if missing and is_plain and (still := _lacking(font.fname, missing)) != missing:
                self.families.append(font.name)
                missing = still
        self._borrowed = borrowed - missing
        undrawn = [name for name in names if missing & set(name)]
        self._numbers = {name: f"[{number}]" for number, name in enumerate(undrawn, 1)}

    def __call__(self, name: str) -> str:
        return self._numbers.get(name, " ".join(name.split()))

    def needs_another_font(self, text: str) -> bool:
        return not self._borrowed.isdisjoint(text)

    def note(self) -> str:
        key = ", ".join(f"{number} is {name}" for name, number in self._numbers.items())
        return key and (
            f"Matplotlib knows no font here for some names, so in the plots {key}. To draw them, install a font "
            "such as Noto Sans CJK, and delete Matplotlib's cached list of fonts."
        )


def _lacking(file: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(file)
    except OSError:  # it was removed after Matplotlib listed it
        return characters
    return {each for each in characters if not font.get_char_index(ord(each))}

"""What the plots share: figures that fit their content, names as plain text, and saving."""

import io
import math
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from stagewise._io.outputs import CREATOR
from stagewise._runtime.errors import NEEDS_MATPLOTLIB, notify
from stagewise._runtime.phrases import escaper

try:
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.font_manager import FontProperties, findfont, get_font
    from matplotlib.text import Text
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError(NEEDS_MATPLOTLIB) from error

Draw = Callable[[Axes], object]

_NAME_LENGTHS = (40, 70, 100)
_FONT_SIZES = (5.0, 10.0)
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "stagewise", "text.usetex": False}
_METADATA: dict[str, Any] = {
    "png": {"Software": CREATOR},
    "svg": {"Creator": CREATOR, "Date": None},
    "pdf": {"Creator": CREATOR, "CreationDate": None},
}
# XML, and so SVG, cannot hold these either.
_printable = escaper("\ud800-\udfff\ufffe\uffff")


class _OwnFigure(Figure):
    """A figure that a plot may resize, unlike a user's."""


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The user's axes as they are, or ours in a figure of this many inches."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(FigureClass=_OwnFigure, layout="constrained").add_subplot()
    if isinstance(ax.figure, _OwnFigure):
        ax.figure.set_size_inches(width, height)
    return ax


def inches_for(count: int) -> float:
    """The length of an axis with this many names: roomy for a few, and legible for 200."""
    return max(1.5, min(0.4 * count, 2 + 0.15 * count, 5 + 0.075 * count, 22))


def name_room(names: Sequence[Any]) -> float:
    """Approximate width of the longest name, in inches."""
    longest = max(map(len, shortened(names)), default=0)
    return longest * _font_size(72 * inches_for(len(names)) / max(len(names), 1)) / 120


def shortened(names: Sequence[Any]) -> list[str]:
    """Cut the middle out of long names, keeping more where that is needed to tell them apart."""
    texts = [_printable(str(name)) for name in names]
    for most in _NAME_LENGTHS:
        half = most // 2
        short = [
            text if len(text) <= most else f"{text[:half]}…{text[1 - half :]}" for text in texts
        ]
        if len(set(short)) == len(set(texts)):
            break
    return short


def name_axis(ax: Axes, side: Literal["x", "y"], names: Sequence[Any]) -> None:
    """Puts the names at 0, 1, 2 and so on, leaving some out if they would overlap."""
    own = isinstance(ax.figure, _OwnFigure)
    inches = inches_for(len(names)) if own else ax.bbox.size[int(side == "y")] / ax.figure.dpi
    points = 72 * inches / max(len(names), 1)
    step = math.ceil(_FONT_SIZES[0] * 1.15 / points)
    labels = shortened(names)[::step]
    size = _font_size(points * step)
    style: dict[str, Any] = {"fontsize": size, "parse_math": False, "usetex": False}
    if side == "x" and max(map(len, labels), default=0) * size * 0.7 > points * step:
        style["rotation"] = 90
    (ax.xaxis if side == "x" else ax.yaxis).set_ticks(range(0, len(names), step), labels, **style)


def _font_size(points: float) -> float:
    return min(max(points * 0.8, _FONT_SIZES[0]), _FONT_SIZES[1])


def rows_of(ax: Axes | None, names: Sequence[Any], width: float = 5.5) -> Axes:
    """Axes with a row for each name, the first at the top."""
    ax = axes(ax, width + name_room(names), inches_for(len(names)) + 1.2)
    name_axis(ax, "y", names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
    ax.tick_params(axis="x", labeltop=len(names) > 40)
    return ax


def count_along_x(ax: Axes, most: int, label: str) -> None:
    ax.set(xlim=(0.5 - most / 100, most + 0.5 + most / 100), xlabel=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


@contextmanager
def _file_settings() -> Iterator[None]:
    """Apply the settings for saving. Unlike ``rc_context``, this restores only what it changed.

    Another thread may change other settings meanwhile.
    """
    params: Any = matplotlib.rcParams
    before = {name: params[name] for name in _SETTINGS}
    params.update(_SETTINGS)
    try:
        yield
    finally:
        params.update(before)


# The settings are the whole process's, and matplotlib's parsers are not safe in threads.
_DRAWING = threading.Lock()


def rendered(draw: Draw, format: str) -> bytes:
    """One plot as a file's content, without touching pyplot's state."""
    figure, content = _OwnFigure(layout="constrained"), io.BytesIO()
    with _DRAWING, _file_settings():
        draw(figure.add_subplot())
        if lacks_glyphs := _lacks_glyphs(figure):
            # Catching warnings would swallow other threads' too. This filter hides only ours.
            warnings.filterwarnings("ignore", "Glyph |Matplotlib currently", module=__name__)
        figure.savefig(content, format=format, dpi=150, metadata=_METADATA[format])
    # An SVG keeps text as text, for the viewer's own fonts.
    if format != "svg" and lacks_glyphs:
        notify("the plot's font lacks some of the names' characters; an .svg file shows them")
    return content.getvalue()


def _lacks_glyphs(figure: Figure) -> bool:
    needed = {ord(sign) for text in figure.findobj(Text) for sign in text.get_text()}
    needed = {code for code in needed if code > 127}
    for family in FontProperties().get_family() if needed else []:
        needed -= get_font(findfont(FontProperties(family=[family]))).get_charmap().keys()
    return bool(needed)

"""A white canvas for a chart that reads on a phone."""

import io
from collections.abc import Sequence
from pathlib import Path

Point = tuple[float, float]
WIDTH = 900
INK = "#000000"
GRID = "#e2e2e2"
BLUE = "#1f77b4"
RED = "#d62728"
# Pillow's own font has only Latin letters, and an agent's name may be in any script.
_FONT = Path(__file__).with_name("font") / "DejaVuSans.ttf"
_TEXT_SIZE = 21
_TITLE_SIZE = 25
_SCALE = 2  # drawn larger and then shrunk, since Pillow does not smooth lines


class Picture:
    """Positions are in pixels from the top left corner."""

    def __init__(self, height: int, title: str) -> None:
        from PIL import Image, ImageDraw, ImageFont  # only charts need it

        self._image = Image.new("RGB", (WIDTH * _SCALE, height * _SCALE), "white")
        self._pen = ImageDraw.Draw(self._image)
        self._font = ImageFont.truetype(_FONT, _TEXT_SIZE * _SCALE)
        large = self._font.font_variant(size=_TITLE_SIZE * _SCALE)
        self._pen.text(_scaled((20, 14)), title, INK, large)

    def width_of(self, text: str) -> float:
        return self._font.getlength(text) / _SCALE

    def text(self, at: Point, text: str, anchor: str = "lm", colour: str = INK) -> None:
        """`anchor` is left, middle or right, and then top, middle or bottom, by their first letters."""
        self._pen.text(_scaled(at), text, colour, self._font, anchor)

    def line(self, points: Sequence[Point], colour: str = INK, width: int = 1) -> None:
        self._pen.line(list(map(_scaled, points)), colour, width * _SCALE, "curve")

    def dot(self, at: Point, colour: str) -> None:
        self._pen.circle(_scaled(at), 7 * _SCALE, colour)

    def box(self, top_left: Point, bottom_right: Point, colour: str) -> None:
        self._pen.rectangle([_scaled(top_left), _scaled(bottom_right)], colour)

    def png(self) -> bytes:
        file = io.BytesIO()
        self._image.reduce(_SCALE).save(file, "PNG")
        return file.getvalue()


def _scaled(point: Point) -> Point:
    return point[0] * _SCALE, point[1] * _SCALE

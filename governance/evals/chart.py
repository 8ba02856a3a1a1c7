"""The scorecard as a picture that reads on a phone."""

from typing import Any

from governance.text.normalise import clip
from governance.text.picture import BLUE, GRID, INK, RED, WIDTH, Picture

_TOP = 60
_ROW = 70
_BAR = 42
_ROOM_FOR_A_LABEL = 140


def scores(report: dict[str, Any]) -> bytes:
    rows = [row for row in report["contestants"] if row["state"] != "skipped"]
    bottom = _TOP + _ROW * len(rows)
    picture = Picture(bottom + 50, "Score (and change)")
    names = [clip(" ".join(row["name"].split()), 22) for row in rows]
    left = 30 + max(map(picture.width_of, names), default=0)

    def x_of(score: float) -> float:
        return left + (WIDTH - _ROOM_FOR_A_LABEL - left) * score / 100

    for score in range(0, 101, 25):
        picture.line([(x_of(score), _TOP), (x_of(score), bottom)], GRID)
        picture.text((x_of(score), bottom + 12), str(score), "mt")
    for place, (name, row) in enumerate(zip(names, rows, strict=True)):
        middle = _TOP + _ROW * (place + 0.5)
        end = x_of(row["score"] or 0)
        picture.text((left - 10, middle), name, "rm")
        picture.box((left, middle - _BAR / 2), (end, middle + _BAR / 2), BLUE)
        is_worse = row["state"] == "broken" or (row["change"] or 0) < 0
        picture.text((end + 10, middle), _label(row), colour=RED if is_worse else INK)
    picture.line([(left, _TOP), (left, bottom), (x_of(100), bottom)])
    return picture.png()


def _label(row: dict[str, Any]) -> str:
    if row["score"] is None:
        if row["state"] == "broken":
            return "broken"
        return "unscored"
    if row["change"]:
        return f"{row['score']} ({row['change']:+})"
    return str(row["score"])

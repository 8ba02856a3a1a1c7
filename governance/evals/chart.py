"""The scorecard as a picture that reads on a phone."""

import io
import warnings
from typing import Any

from governance.text.normalise import clip


def scores(report: dict[str, Any]) -> bytes:
    from matplotlib import figure  # slow to import, and only this needs it

    rows = [each for each in report["contestants"] if each["state"] != "skipped"][::-1]
    picture = figure.Figure(figsize=(6, 1.3 + 0.5 * len(rows)), dpi=150, layout="constrained")
    axes = picture.subplots()
    bars = axes.barh(range(len(rows)), [each["score"] or 0 for each in rows], height=0.6)
    labels = axes.bar_label(bars, list(map(_label, rows)), padding=4)
    for row, label in zip(rows, labels, strict=True):
        label.set_color("tab:red" if row["state"] == "broken" or (row["change"] or 0) < 0 else "black")
    axes.set_yticks(range(len(rows)), [clip(each["name"], 22).replace("$", "") for each in rows])
    axes.set(xlim=(0, 125), xticks=range(0, 101, 25))
    axes.set_title("Score (and change)", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    with warnings.catch_warnings(action="ignore"):  # a name in a script that the font lacks
        picture.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


def _label(row: dict[str, Any]) -> str:
    if row["score"] is None:
        return "broken" if row["state"] == "broken" else "unscored"
    return f"{row['score']}" + (f" ({row['change']:+})" if row["change"] else "")

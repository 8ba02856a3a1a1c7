"""The entropy of the last week as a picture that reads on a phone."""

import math

from governance.app import App
from governance.config.fleet import Fleet
from governance.config.local_time import local
from governance.extension.phrases import END, SHOW, Phrases
from governance.ledger.database import Tx
from governance.patrol import agent_status
from governance.review.requests import Request
from governance.text.normalise import clip
from governance.text.picture import BLUE, GRID, RED, WIDTH, Picture

JOB = "chart"
MOST_LINES = 6
EXPLANATION = (
    "Entropy is a rough score of how much an agent carries: its memory files, its context and its sub-agents. "
    "If it keeps rising, the agent may need a new session or shorter memory files."
)
PHRASES = Phrases()
_COLOURS = (BLUE, "#ff7f0e", "#2ca02c", RED, "#9467bd", "#8c564b")
# the edges of the plot, in pixels
_LEFT, _RIGHT, _TOP, _BOTTOM = 80, WIDTH - 40, 65, 460
_DAY = 86_400


@PHRASES.add(
    "chart",
    rf"{SHOW}(?:entropy )?chart{END}",
    help="chart: how much each agent has carried this week",
)
def ask_for_chart(app: App, request: Request) -> None:
    """A worker draws it, so that the words come at once."""
    request.start_job(JOB, chat_id=request.operator.chat_id)
    request.reply(f"{EXPLANATION} Here is the last week.")


def entropy_trend(tx: Tx, fleet: Fleet) -> tuple[bytes, str]:
    """Return a PNG and its caption."""
    hour = int(tx.now // 3600)
    trends = agent_status.trends(tx, fleet, hour - agent_status.TREND_HOURS, hour)
    latest = {name: points[-1][1] for name, points in trends.items()}
    highest = sorted(trends, key=lambda name: -latest[name])[:MOST_LINES]

    caption = "Entropy by the hour, for up to a week."
    if len(highest) < len(trends):
        caption += f" These are the highest {len(highest)} of {len(trends)}."
    png = _draw(fleet, {name: trends[name] for name in highest}, tx.now)
    return png, caption


def _draw(
    fleet: Fleet, trends: dict[str, list[tuple[float, float]]], now: float
) -> bytes:
    points = [point for trend in trends.values() for point in trend]
    start = min([now - _DAY, *(at for at, _ in points)])
    end = now + 3600
    top = 1.1 * max((value for _, value in points), default=0) or 1

    def x_of(at: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (at - start) / (end - start)

    def y_of(value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * value / top

    picture = Picture(620, "Entropy (lower is better)")
    for value in _round_values(top):
        picture.line([(_LEFT, y_of(value)), (_RIGHT, y_of(value))], GRID)
        picture.text((_LEFT - 10, y_of(value)), f"{value:g}", "rm")
    for at, label in _round_times(fleet, start, end).items():
        picture.line([(x_of(at), _TOP), (x_of(at), _BOTTOM)], GRID)
        picture.text((x_of(at), _BOTTOM + 12), label, "mt")
    picture.line([(_LEFT, _TOP), (_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)])

    for place, (name, trend) in enumerate(trends.items()):
        colour = _COLOURS[place]
        line = [(x_of(at), y_of(value)) for at, value in trend]
        picture.line(line, colour, width=4)
        picture.dot(line[-1], colour)
        row, column = divmod(place, 2)
        x, y = _LEFT + 400 * column, _BOTTOM + 68 + 32 * row
        picture.dot((x, y), colour)
        picture.text((x + 18, y), f"{clip(name, 18)}  {trend[-1][1]:g}")
    return picture.png()


def _round_values(top: float) -> list[float]:
    """At most seven, from zero up."""
    power = 10.0 ** math.floor(math.log10(top / 6))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= top / 6)
    return [step * count for count in range(int(top / step) + 1)]


def _round_times(fleet: Fleet, start: float, end: float) -> dict[float, str]:
    """Each local midnight with its label, and every sixth hour too if there is room."""
    hours_apart = 6 if end - start <= 2 * _DAY else 24
    labels: dict[float, str] = {}
    # Every time zone is a whole number of quarter hours from UTC.
    for at in range(math.ceil(start / 900) * 900, int(end), 900):
        moment = local(fleet.schedule, at)
        if moment.minute or moment.hour % hours_apart:
            continue
        labels[at] = f"{moment:%H:%M}" if moment.hour else f"{moment:%b} {moment.day}"
    return labels

"""The words of a piece of HTML."""

from contextlib import suppress
from html.parser import HTMLParser

_UNSEEN = ("script", "style", "template", "noscript", "svg")
_BLOCKS = frozenset("p div br li tr h1 h2 h3 h4 h5 h6 blockquote pre section article".split())


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden += tag in _UNSEEN
        self.parts.append("\n" if tag in _BLOCKS else " " * (tag in ("td", "th")))

    def handle_endtag(self, tag: str) -> None:
        self._hidden -= bool(self._hidden) and tag in _UNSEEN
        self.parts.append("\n" * (tag in _BLOCKS))

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data.replace("\n", " "))


def words_of(html: str) -> str:
    """A line for each paragraph."""
    parser = _Words()
    with suppress(AssertionError):  # how it gives up on a malformed declaration
        parser.feed(html)
        parser.close()
    return "\n".join(filter(None, (" ".join(each.split()) for each in "".join(parser.parts).split("\n"))))

"""Notices a server that dropped part of a prompt without an error, as Ollama does for some models."""

import re

# Pieces that nearly every tokeniser gives a token at least: a word, three digits, a run of marks, four other letters.
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|[^\W\d]{1,4}|[^\w\s]+")
_SMALLEST_WINDOW = 2048
_FAR_BELOW = 0.6
_SLACK = 8


def was_cut(sent: str, tokens_read: int) -> bool:
    fewest = len(_PIECE.findall(sent))
    if tokens_read >= fewest:
        return False
    # Ollama keeps a whole window or half of one, and windows are powers of two.
    if any(abs(tokens_read - 2**power) <= _SLACK for power in range(10, 18)):
        return True
    # A count below any window says nothing: some servers leave out what they had cached.
    return _SMALLEST_WINDOW <= tokens_read < _FAR_BELOW * fewest

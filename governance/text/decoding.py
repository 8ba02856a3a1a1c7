"""Turns the bytes of a file or of a program's output into text."""

from contextlib import suppress

# Among all encodings, a short Western text is often taken for Baltic, Hebrew or Chinese. Windows-1252 covers Latin-1.
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "windows-1252",
)


def decode_text(raw: bytes) -> str:
    """The text without its byte-order mark. To write the same bytes back, use `history.files.decode` instead."""
    if b"\0" not in raw:  # otherwise it may be UTF-16 with no mark
        with suppress(UnicodeDecodeError):
            return raw.decode("utf-8-sig")

    import chardet  # it takes 30 MB

    detected = chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1)
    # binary data has no encoding
    return raw.decode(detected["encoding"] or "utf-8", "replace")

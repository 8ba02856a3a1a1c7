"""Puts somebody else's text into a prompt."""

import re


def tagged(tag: str, text: str) -> str:
    """Nothing in the text can close this tag or any other."""
    return f"<{tag}>\n{re.sub(r'</(?=[A-Za-z])', '< /', text)}\n</{tag}>"

"""Removes secrets from text before it is stored, logged or sent to a model."""

import re
import string
from collections.abc import Callable
from typing import Any

from governance.text.normalise import visible

MARKER = "[redacted]"

_TOKEN = re.compile(
    r"""(?=[AGSdeghlnprstwxy])(?<![A-Za-z0-9])(?:
      sk-(?:ant|proj|or|svcacct|admin)-[\w-]{8,}
    | sk-(?=[\w-]*[0-9A-Z])[\w-]{20,}
    | [srp]k_(?:live|test)_[A-Za-z0-9]{10,}
    | whsec_[A-Za-z0-9+/=]{16,}
    | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | gl(?:pat|dt|rt)-[\w.-]{16,}[\w-]
    | x(?:ox[abeprs]|app)-[\w-]{10,}
    | (?:AKIA|ASIA)[A-Z0-9]{16}
    | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{20,}
    | (?:hf|npm|gsk|r8|ntn|shpat|dop_v1|lin_api|sbp)_[A-Za-z0-9]{28,}
    | (?:xai|pplx|tvly)-[A-Za-z0-9]{24,} | pypi-[\w-]{40,} | tskey-[\w-]{20,}
    | SG\.[\w-]{16,}\.[\w-]{16,} | AGE-SECRET-KEY-1[A-Z0-9]{40,}
    | eyJ[\w-]{10,}\.[\w-]{8,}(?:\.[\w-]*)?
    )""",
    re.VERBOSE | re.ASCII,
)
_BOT_TOKEN = re.compile(r"\d(?<!\d\d)\d{4,11}(?::|%3[Aa])[\w-]{30,}", re.ASCII)
_WEBHOOK = re.compile(r"(hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]{16,}")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:[^-]|-(?!----)){0,20000}-----END [A-Z0-9 ]{1,50}-----|(?:\s|\\n|[A-Za-z0-9+/=]{16,})*)"
)
_KEY_TAIL = re.compile(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----")
# The body of a key that arrives without its header: whole lines of mixed-case base64.
_KEY_LINES = re.compile(r"(?m)^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?!(?:[^/\n]*/){5})[A-Za-z0-9+/]{64,76}\r?$")
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,200}:)(?!\d{1,5}(?:[/?#]|\s|$))[^\s\"']{1,200}(?=@[\w\[])")
_AUTHORIZATION = re.compile(
    r"(?i)(\bauthorization[\"']?\s*[:=]\s*[\"']?(?:basic|bearer|token)\s+|\bbearer\s+(?=[\w.~+/=-]*\d))"
    r"[\w.~+/=-]{8,}"
)
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pwd|pass)|secret|token|credentials?"
    r"|(?:api|access|secret|private|signing|encryption|account|auth|license)[ _-]?key|(?<=[_?&])key)"
)
_VALUE = r"""(?P<value>"[^"\n]{3,500}"|'[^'\n]{3,500}'|\\"[^"\n]{3,500}\\"|`[^`\n]{3,500}`|[^\s"'`]{4,})"""
_ASSIGNMENT = re.compile(
    rf"(?i)(?=[acelkpst])(?P<name>{_SECRET_NAME})(?:_(?:base|value|id|prod|dev|\d))?(?:\\?[\"']|\*\*)?"
    rf"(?P<sign>[ \t]*(?::=|=>|[:=：])(?:\*\*)?[ \t]*|[ \t]+is:?[ \t]+|[ \t]+){_VALUE}"
)
_ASSIGNMENT_HINTS = ("pass", "pwd", "secret", "token", "key", "credential")
_COMMAND_LOGIN = re.compile(r"((?:\bcurl\b[^\n]{0,300}?\s(?:-u|--user)[ =]['\"]?[^\s:]+:)|\bsshpass -p ?)[^\s'\"]+")
_CARD = re.compile(r"[2-6](?<![\w./-].)\d{3}(?:[ -]?\d){9,15}(?![\w-]|\.\d)", re.ASCII)
_NOT_A_VALUE = re.compile(
    r"(?i)\[redacted\].*|[$%]\{?\(?[a-z_]+[})%]?|\$[{(].*|\{\{?[\w .]+\}\}?|<[\w -]+>|\*+|x+|\.\.\."
    r"|(?:~|\.{1,2})?/[\w.-]+(?:/[\w.-]+)+|(?:~|\.{1,2})/\S+|none|null|true|false|string|required|undefined"
    r"|(?:os\.|process\.env|self\.|settings\.|config\.)\S+|[a-z_.]+[(\[].*"
)


def _shape_of(characters: str) -> bytes:
    return bytes(ord("x" if chr(code) in characters else " ") for code in range(256))


# Most text has no long run of token characters or digits, and looking for one is far cheaper than a regex.
_TOKEN_SHAPE = _shape_of(string.ascii_letters + string.digits + "_-")
_BASE64_SHAPE = _shape_of(string.ascii_letters + string.digits + "+/")
_DIGIT_SHAPE = _shape_of(string.digits)
_known: set[str] = set()


def register_secret(value: str) -> None:
    """Redact this exact value from now on, whatever its shape."""
    if len(value) >= 6:
        _known.update({value, value.replace(":", "%3A")})


def redact(text: str) -> str:
    for value in _known:
        text = text.replace(value, MARKER)
    if "PRIVATE KEY" in text:
        text = _KEY_TAIL.sub(MARKER, _PRIVATE_KEY.sub(MARKER, text))
    raw = text.encode("ascii", "replace")
    has_digits = b"xxxx" in raw.translate(_DIGIT_SHAPE)
    if b"x" * 15 in raw.translate(_TOKEN_SHAPE):
        text = _TOKEN.sub(MARKER, text)
        text = _BOT_TOKEN.sub(MARKER, text) if has_digits else text
    if b"x" * 64 in raw.translate(_BASE64_SHAPE):
        text = _KEY_LINES.sub(MARKER, text)
    if "://" in text:
        text = _URL_PASSWORD.sub(_keep_lead, text)
        text = _WEBHOOK.sub(_keep_lead, text)
    lower = text.lower()
    if "bearer" in lower or "authorization" in lower:
        text = _AUTHORIZATION.sub(_keep_lead, text)
    if "curl" in lower or "sshpass" in lower:
        text = _COMMAND_LOGIN.sub(_keep_lead, text)
    if any(hint in lower for hint in _ASSIGNMENT_HINTS):
        text = _redact_assignments(text)
    return _CARD.sub(_redact_card, text) if has_digits else text


def redact_values(value: Any) -> Any:
    """A JSON-like value with every string redacted."""
    return _map_strings(value, redact)


def excerpt(text: str, limit: int, *, from_end: bool = False) -> str:
    """At most `limit` redacted characters from one end of a text of any size."""
    # Redact a wider window, then drop its cut edge: a secret that the cut broke may not match any more.
    margin = 600
    if len(text) <= limit + margin:
        clean = redact(visible(text))
        keep = limit
    else:
        window = text[-limit - margin :] if from_end else text[: limit + margin]
        clean = redact(visible(window))
        keep = max(0, min(limit, len(clean) - margin // 2))
    if len(clean) <= keep:
        return clean
    return "…" + clean[len(clean) - keep :] if from_end else clean[:keep] + "…"


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(item, change) for item in value]
    return value


def _keep_lead(match: re.Match[str]) -> str:
    return match[1] + MARKER


def _redact_assignments(text: str) -> str:
    pieces, copied, position = [], 0, 0
    while match := _ASSIGNMENT.search(text, position):
        value = match["value"]
        quoted = value[0] in "\"'`\\"
        bare = value.strip("\"'`\\") if quoted else re.split(r"&(?=\w+=)", value)[0].rstrip(".,;)}]")
        if _is_secret(match, bare, quoted):
            start = match.start("value") + value.index(bare)
            pieces += [text[copied:start], MARKER]
            copied = position = start + len(bare)
        else:
            position = match.end("name")  # the value may itself begin an assignment
    return "".join([*pieces, text[copied:]])


def _is_secret(match: re.Match[str], value: str, quoted: bool) -> bool:
    if len(value) < 4 or value.startswith("[redacted") or _NOT_A_VALUE.fullmatch(value):
        return False
    name, sign = match["name"].lower(), match["sign"].strip(" \t*")
    is_password = name.startswith(("passw", "passp", "pwd"))
    mixed = bool(re.search(r"[^\W\d_]", value) and re.search(r"\d", value))
    if not sign:
        is_flag = re.search(r"--[\w-]*$", match.string[max(0, match.start() - 30) : match.start()])
        if is_flag:
            return not value.startswith("-") and (is_password or mixed)
        return mixed and len(value) >= (8 if is_password else 24) and "/" not in value and "=" not in value
    if name == "key":  # primary_key, sort_key and the like are everywhere
        return mixed and len(value) >= 16
    if sign in ("=", ":=", "=>") or (quoted and not sign.startswith("is")):
        return is_password or not (value.isdigit() and len(value) < 12)
    # After a colon or "is" comes prose as often as a value: "the token is expired".
    odd = mixed or bool(re.search(r"[!@#$%^&*+]|[a-z][A-Z]|\w-\w+-\w", value))
    if is_password:
        line_ends = not match.string[match.end() : match.end() + 80].split("\n")[0].strip()
        return odd or quoted or value.isdigit() or (sign != "is" and line_ends)
    return (odd and len(value) >= 8) or len(value) >= 20


def _redact_card(match: re.Match[str]) -> str:
    found = match[0]
    # A security code or an expiry may follow in the same run of digits.
    for end in [len(found), *(gap.start() for gap in reversed(list(re.finditer(" ", found))))]:
        digits = [int(digit) for digit in found[:end] if digit.isdigit()]
        if 13 <= len(digits) <= 19 and not (digits[:2] == [2, 0] or digits[:2] == [2, 1]) and _luhn(digits):
            return MARKER + found[end:]
    return found


def _luhn(digits: list[int]) -> bool:
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[-2::-2]]
    return (sum(digits[-1::-2]) + sum(doubled)) % 10 == 0

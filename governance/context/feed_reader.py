"""Fetches and parses one feed, as a process of its own, so that no feed can take more than its time and memory.

Reads {url, etag, modified, digest, seconds} on standard input and prints {problem}, {unchanged} or {items, …}.
"""

import calendar
import hashlib
import io
import ipaddress
import json
import resource
import socket
import sys
import zlib
from contextlib import suppress
from typing import Any
from xml.sax import SAXException

import httpx

from governance.context.markup import words_of

MAX_BYTES = 2_000_000
MAX_ITEMS = 1000
_MAX_MEMORY_BYTES = 400_000_000
_MAX_REDIRECTS = 4
_FIELD_CHARS = 20_000


class Unusable(Exception):
    """Says why. It never holds the URL, which may hold a token."""


def read(asked: dict[str, Any]) -> dict[str, Any]:
    if (fetched := _fetch(asked)) is None:
        return {"unchanged": True}
    raw, headers = fetched
    marks = {"etag": headers.get("etag", "")[:300], "modified": headers.get("last-modified", "")[:100]}
    if (digest := hashlib.sha256(raw).hexdigest()) == asked.get("digest"):
        return {"unchanged": True}
    import feedparser  # only now: most fetches end above

    known = {"content-type": headers.get("content-type", "application/xml")}
    is_cut = len(raw) >= MAX_BYTES
    content = io.BytesIO(_decodable(raw, is_cut))
    parsed = feedparser.parse(content, response_headers=known, sanitize_html=False, resolve_relative_uris=False)
    entries = parsed.entries[: -1 if is_cut else None]  # the last may end in the middle of a figure
    if not entries and (is_cut or not parsed.get("version") or isinstance(parsed.get("bozo_exception"), SAXException)):
        cause = f"its first {MAX_BYTES // 10**6} MB hold no whole item" if is_cut else "it is not valid RSS or Atom"
        raise Unusable(cause)
    items = sorted(map(_item, entries), key=lambda each: -(each["published_at"] or 0))
    return {"items": items[:MAX_ITEMS], "cut": is_cut or len(items) > MAX_ITEMS, "digest": digest, **marks}


def _fetch(asked: dict[str, Any]) -> tuple[bytes, httpx.Headers] | None:
    known = {"If-None-Match": asked.get("etag"), "If-Modified-Since": asked.get("modified")}
    headers = {"User-Agent": "Countersign", "Accept-Encoding": "gzip"}
    headers |= {name: value for name, value in known.items() if value and value.isascii()}
    url = first = httpx.URL(asked["url"])
    with httpx.Client(trust_env=False, timeout=asked["seconds"], headers=headers) as client:
        for _ in range(_MAX_REDIRECTS + 1):  # by hand: httpx would read each redirect's body, whatever its size
            with client.stream("GET", url) as response:
                if response.status_code == 304:
                    return None
                if response.is_success:
                    return _body(response), response.headers
                if not response.has_redirect_location:
                    raise Unusable(f"it answered {response.status_code}")
                url = url.join(response.headers["location"])
            if url.host != first.host and not _is_public(url.host):
                raise Unusable("it redirects to a private address")
    raise Unusable("it redirects too often")


def _body(response: httpx.Response) -> bytes:
    """Its beginning, where feeds keep their newest items."""
    is_packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    unpacker, raw = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    for part in response.iter_raw():
        raw += unpacker.decompress(part, MAX_BYTES) if is_packed else part
        if len(raw) >= MAX_BYTES or unpacker.eof:
            break
    return bytes(raw[:MAX_BYTES])


def _decodable(raw: bytes, is_cut: bool) -> bytes:
    """For one broken character, the parser would read the whole feed in another encoding."""
    if b"\0" in raw[:4]:  # UTF-16 or UTF-32
        return raw
    raw = raw[: raw.rfind(b"<")] if is_cut else raw
    text = raw.decode(errors="replace")
    broken, wide = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    return text.encode() if 0 < 10 * broken < wide else raw


def _is_public(host: str) -> bool:
    return all(ipaddress.ip_address(each[4][0]).is_global for each in socket.getaddrinfo(host, None))


def _item(entry: Any) -> dict[str, Any]:
    def words(detail: Any) -> str:
        text = str((detail or {}).get("value", ""))[:_FIELD_CHARS]
        return words_of(text) if "html" in (detail or {}).get("type", "") else text

    bodies = map(words, (entry.get("summary_detail"), *entry.get("content", ())))
    published_at = None
    with suppress(TypeError, ValueError, OverflowError):
        published_at = calendar.timegm(entry.get("published_parsed") or dict(entry).get("updated_parsed") or ())
    names = {"id": str(entry.get("id", ""))[:2000], "link": str(entry.get("link", ""))[:2000]}
    texts = {"title": words(entry.get("title_detail")), "text": max(bodies, key=len)[: _FIELD_CHARS // 4]}
    return names | texts | {"published_at": published_at}


def main() -> None:
    with suppress(ValueError, OSError):  # macOS takes no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    try:
        result = read(json.load(sys.stdin))
    except Unusable as error:
        result = {"problem": str(error)}
    except httpx.TimeoutException:
        result = {"problem": "it did not answer in time"}
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        result = {"problem": f"it cannot be reached ({type(error).__name__})"}
    except zlib.error:
        result = {"problem": "its compression is damaged"}
    except (MemoryError, RecursionError):
        result = {"problem": "it takes too much memory to parse"}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()

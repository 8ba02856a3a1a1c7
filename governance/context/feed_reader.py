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

from governance.config import proxies
from governance.context.markup import words_of

MAX_BYTES = 2_000_000
MAX_ITEMS = 1000
_MAX_MEMORY_BYTES = 400_000_000
_MAX_REDIRECTS = 4
_FIELD_CHARS = 20_000


class Unusable(Exception):
    """Says why. It never holds the URL, which may hold a token."""


def read(request: dict[str, Any]) -> dict[str, Any]:
    fetched = _fetch(request)
    if fetched is None:
        return {"unchanged": True}
    raw, headers = fetched
    digest = hashlib.sha256(raw).hexdigest()
    if digest == request.get("digest"):
        return {"unchanged": True}
    import feedparser  # only now: most fetches end above

    known = {"content-type": headers.get("content-type", "application/xml")}
    is_cut = len(raw) >= MAX_BYTES
    content = io.BytesIO(_decodable(raw, is_cut))
    parsed = feedparser.parse(
        content,
        response_headers=known,
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    entries = parsed.entries
    if is_cut:
        entries = entries[:-1]  # the last may end in the middle of a figure
    if not entries:
        if is_cut:
            raise Unusable(f"its first {MAX_BYTES // 10**6} MB hold no whole item")
        is_malformed = isinstance(parsed.get("bozo_exception"), SAXException)
        if is_malformed or not parsed.get("version"):
            raise Unusable("it is not valid RSS or Atom")
    items = sorted(map(_item, entries), key=lambda item: -(item["published_at"] or 0))
    return {
        "items": items[:MAX_ITEMS],
        "cut": is_cut or len(items) > MAX_ITEMS,
        "digest": digest,
        "etag": headers.get("etag", "")[:300],
        "modified": headers.get("last-modified", "")[:100],
    }


def _fetch(request: dict[str, Any]) -> tuple[bytes, httpx.Headers] | None:
    known = {
        "If-None-Match": request.get("etag"),
        "If-Modified-Since": request.get("modified"),
    }
    headers = {"User-Agent": "Countersign", "Accept-Encoding": "gzip"}
    headers |= {
        name: value for name, value in known.items() if value and value.isascii()
    }
    url = first = httpx.URL(request["url"])
    # by hand: httpx would read each redirect's body, whatever its size
    for _ in range(_MAX_REDIRECTS + 1):
        with (
            proxies.client(str(url), timeout=request["seconds"]) as client,
            client.stream("GET", url, headers=headers) as response,
        ):
            if response.status_code == 304:
                return None
            if response.is_success:
                return _body(response), response.headers
            if not response.has_redirect_location:
                raise Unusable(f"it answered {response.status_code}")
            url = url.join(response.headers["location"])
        if url.host != first.host and not _is_public(url):
            raise Unusable("it redirects to a private address")
    raise Unusable("it redirects too often")


def _body(response: httpx.Response) -> bytes:
    """Reads up to MAX_BYTES from the beginning, where feeds keep their newest items."""
    is_packed = response.headers.get("content-encoding", "").lower() in (
        "gzip",
        "x-gzip",
        "deflate",
    )
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
    raw = bytearray()
    for part in response.iter_raw():
        if is_packed:
            raw += unpacker.decompress(part, MAX_BYTES)
        else:
            raw += part
        if len(raw) >= MAX_BYTES or unpacker.eof:
            break
    return bytes(raw[:MAX_BYTES])


def _decodable(raw: bytes, is_cut: bool) -> bytes:
    """Replaces a few broken characters, for which the parser would read the whole feed in another encoding."""
    if b"\0" in raw[:4]:  # UTF-16 or UTF-32
        return raw
    if is_cut:
        raw = raw[: raw.rfind(b"<")]
    text = raw.decode(errors="replace")
    broken = text.count("\ufffd")
    wide = len(text) - len(text.encode("ascii", "ignore"))
    if 0 < 10 * broken < wide:
        return text.encode()
    return raw


def _is_public(url: httpx.URL) -> bool:
    try:
        addresses = [address for *_, address in socket.getaddrinfo(url.host, None)]
    except socket.gaierror:
        if proxies.proxy_for(str(url)):  # only the proxy can look up outside names
            return True
        raise
    return all(ipaddress.ip_address(address[0]).is_global for address in addresses)


def _plain_text(detail: Any) -> str:
    detail = detail or {}
    text = str(detail.get("value", ""))[:_FIELD_CHARS]
    if "html" in detail.get("type", ""):
        return words_of(text)
    return text


def _item(entry: Any) -> dict[str, Any]:
    details = [entry.get("summary_detail"), *entry.get("content", ())]
    body = max(map(_plain_text, details), key=len)
    published_at = None
    with suppress(TypeError, ValueError, OverflowError):
        moment = entry.get("published_parsed") or dict(entry).get("updated_parsed")
        published_at = calendar.timegm(moment or ())
    return {
        "id": str(entry.get("id", ""))[:2000],
        "link": str(entry.get("link", ""))[:2000],
        "title": _plain_text(entry.get("title_detail")),
        "text": body[: _FIELD_CHARS // 4],
        "published_at": published_at,
    }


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

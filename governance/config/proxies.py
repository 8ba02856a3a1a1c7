"""Chooses the way to an address: directly to this machine, and through the environment's proxy to any other."""

import ipaddress
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

if TYPE_CHECKING:
    import httpx

_NAMES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
VARIABLES = (*_NAMES, *(name.lower() for name in _NAMES))
_SCHEMES = ("http", "https", "socks5", "socks5h")
_environment = threading.Lock()


def client(url: str, **options: Any) -> "httpx.Client":
    """A client for that address. Raises `httpx.ProxyError` if its proxy cannot be used."""
    import httpx

    # Given a transport, httpx does not look for proxies itself.
    transport = httpx.HTTPTransport(proxy=proxy_for(url))
    return httpx.Client(transport=transport, **options)


def async_transport(url: str) -> "httpx.AsyncHTTPTransport":
    import httpx

    return httpx.AsyncHTTPTransport(proxy=proxy_for(url))


def proxy_for(url: str) -> str | None:
    proxy = _chosen(url)
    if proxy is not None and not _is_usable(proxy):
        import httpx

        raise httpx.ProxyError(str(problem(url)))
    return proxy


def problem(url: str) -> str | None:
    """Why the proxy for that address cannot be used. It does not quote the proxy, which may hold a password."""
    proxy = _chosen(url)
    if proxy is None or _is_usable(proxy):
        return None
    return (
        "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used. "
        "Its URL must start with http://, https:// or socks5://, and name a host"
    )


def is_this_machine(host: str | None) -> bool:
    host = (host or "").lower().rstrip(".")
    if host == "localhost" or host.endswith(".localhost"):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


@contextmanager
def ignored() -> Iterator[None]:
    """For making the client of a library that takes its proxy from the environment alone."""
    with _environment:
        before = os.environ.get("no_proxy")
        os.environ["no_proxy"] = "*"
        try:
            yield
        finally:
            if before is None:
                del os.environ["no_proxy"]
            else:
                os.environ["no_proxy"] = before


def _chosen(url: str) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    try:
        parts = urlsplit(url)
    except ValueError:  # the caller's request fails with the better error
        return None
    host = parts.hostname
    if not host or is_this_machine(host):
        return None
    with _environment:
        proxies = getproxies()
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        if not proxy or proxy_bypass(parts.netloc.rpartition("@")[2]):
            return None
    if _is_in_a_network(host, proxies.get("no", "")):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    return proxy.replace("socks://", "socks5://")  # as GNOME writes it


def _is_in_a_network(host: str, no_proxy: str) -> bool:
    """NO_PROXY may name a range such as 10.0.0.0/8, which the standard library does not read."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            network = ipaddress.ip_network(entry.strip(), strict=False)
            if ipaddress.ip_address(host) in network:
                return True
    return False


def _is_usable(proxy: str) -> bool:
    try:
        parts = urlsplit(proxy)
        return parts.scheme in _SCHEMES and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False

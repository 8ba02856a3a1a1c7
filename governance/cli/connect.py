"""Commands that connect an agent's host to the gates."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()

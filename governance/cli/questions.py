"""Asks for a setting at the terminal, and saves it in .env."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from governance.cli.terminal import warn

if TYPE_CHECKING:
    from governance.config.home import Home


def ask_setting(
    home: "Home",
    name: str,
    question: str,
    *,
    default: str = "",
    secret: bool = False,
    objection: Callable[[str], str | None] = lambda value: None,
) -> bool:
    """It asks again after a wrong answer. False if the answer is empty."""
    from governance.config.settings import PREFIX, check_setting
    from governance.config.starter import save_setting

    while value := typer.prompt(
        question, default=default, hide_input=secret, show_default=bool(default)
    ).strip():
        if problem := check_setting(name, value):
            warn(f"That {problem}")
        elif problem := objection(value):
            warn(problem)
        else:
            save_setting(home, PREFIX + name, value)
            return True
    return False

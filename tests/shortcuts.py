"""Work that a real process does once, but that these tests would repeat thousands of times."""

import gc
from functools import cache

import sqlalchemy as sa
import typer


class _Statements(dict):
    """Compiled SQL, shared between engines. SQLAlchemy's key starts with the engine's own dialect object."""

    def get(self, key):
        return super().get(key[1:])

    def __setitem__(self, key, compiled):
        super().__setitem__(key[1:], compiled)


def take():
    typer.main.get_command = cache(typer.main.get_command)
    gc.set_threshold(20_000)
    statements = _Statements()

    @sa.event.listens_for(sa.Engine, "engine_connect")
    def share_statements(connection):
        if connection.dialect.name == "sqlite":
            connection.execution_options(compiled_cache=statements)

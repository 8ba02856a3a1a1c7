"""A scratch PostgreSQL server on a private socket, which hands out a migrated database to each test."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psycopg

from governance.config.home import Home
from governance.ledger.opening import open_ledger
from tests.world import eventually

_OPTIONS = (
    "fsync=off",
    "max_connections=400",
    "shared_buffers=32MB",
)


def programs():
    """The folder of the server's programs. Debian keeps them off the PATH."""
    found = [
        shutil.which("initdb"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True),
    ]
    return next((Path(each).resolve().parent for each in found if each), None)


class Postgres:
    def __init__(self, address=""):
        """With an address, it also takes connections from that network."""
        self._address = address
        # short, as a socket's path must be
        self.folder = Path(tempfile.mkdtemp(prefix="pg", dir="/tmp"))
        self._numbers, self._as_user = itertools.count(), {}
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._as_user = {
                "user": nobody.pw_uid,
                "group": nobody.pw_gid,
                "extra_groups": [],
            }
        options = (
            "--no-sync",
            "--auth=trust",
            "--username=countersign",
            "--encoding=UTF8",
            "--locale=C",
        )
        command = [programs() / "initdb", *options, "data"]
        subprocess.run(
            command,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **self._as_user,
        )
        with (self.folder / "data" / "pg_hba.conf").open("a") as access:
            access.write("host all all samenet trust\n")
        self.start()
        self.execute("CREATE DATABASE migrated")
        open_ledger(Home(self.folder), self.url("migrated")).close()

    def start(self):
        """As a child, so that it does not outlive a test run that is interrupted."""
        command = [
            programs() / "postgres",
            "-D",
            "data",
            "-k",
            self.folder,
            f"--listen_addresses={self._address}",
            *(f"--{each}" for each in _OPTIONS),
        ]
        with (log := self.folder / "log").open("ab") as output:
            self._server = subprocess.Popen(
                command, cwd=self.folder, stdout=output, stderr=output, **self._as_user
            )

        def answers():
            assert self._server.poll() is None, log.read_text()
            with suppress(psycopg.OperationalError):
                self.execute("SELECT 1")
                return True

        eventually(answers)

    def stop(self, how=signal.SIGINT):
        """SIGQUIT is an immediate shutdown, after which the server must recover."""
        self._server.send_signal(how)
        self._server.wait(60)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://countersign@/{name}?host={quote(str(self.folder))}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    @contextmanager
    def database(self, template="migrated"):
        self.execute(
            f"CREATE DATABASE {(name := f'test{next(self._numbers)}')} TEMPLATE {template}"
        )
        try:
            yield self.url(name)
        finally:
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")

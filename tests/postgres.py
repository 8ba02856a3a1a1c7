"""A scratch PostgreSQL server on a private socket, which hands out a migrated database to each test."""

import itertools
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg

from governance.config.home import Home
from governance.ledger.database import open_ledger

_OPTIONS = "-c listen_addresses='' -c fsync=off -c max_connections=400 -c shared_buffers=32MB"


def programs():
    """The folder of the server's programs. Debian keeps them off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(each).resolve().parent for each in found if each), None)


class Postgres:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="pg", dir="/tmp"))  # short, as a socket's path must be
        self._numbers, self._as_user = itertools.count(), {}
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._run("initdb", "--no-sync", "--auth=trust", "--username=countersign", "--encoding=UTF8", "--locale=C")
        self.start()
        self.execute("CREATE DATABASE migrated")
        open_ledger(Home(self.folder), self.url("migrated")).close()

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", f"{_OPTIONS} -k {self.folder}")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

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
        self.execute(f"CREATE DATABASE {(name := f'test{next(self._numbers)}')} TEMPLATE {template}")
        try:
            yield self.url(name)
        finally:
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _run(self, program, *arguments):
        command = [programs() / program, *arguments, "-D", self.folder / "data"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self._as_user)
        assert done.returncode == 0, done.stdout + done.stderr

"""A process that was stopped while it held the ledger's write lock."""

import subprocess
import sys
from contextlib import contextmanager

_HOLDER = """
import os, signal, sqlite3, sys
address, statement = sys.argv[1:]
if address.startswith("postgresql:"):
    import psycopg
    ledger = psycopg.connect(address)
else:
    ledger = sqlite3.connect(address, timeout=60, isolation_level=None)
ledger.execute(statement)
print("held", flush=True)
os.kill(os.getpid(), signal.SIGSTOP)
"""


@contextmanager
def holding_the_lock(address, statement):
    """`address` is a ledger's file or a server's URL, and `statement` takes the lock. Yields the process."""
    command = [sys.executable, "-c", _HOLDER, str(address), statement]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline(), "the lock could not be taken"
            yield holder
        finally:
            holder.kill()

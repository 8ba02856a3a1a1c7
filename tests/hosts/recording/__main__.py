"""`python -m tests.hosts.recording HOST...` replaces those hosts' fixtures."""

import argparse
import shutil

from tests.hosts.lab.jail import hosts_folder
from tests.hosts.lab.paths import REPOSITORY, put
from tests.hosts.lab.scenario import in_jail
from tests.hosts.recording import claude_code, codex, hermes, openclaw, opencode, trim

RECORDERS = {
    "claude-code": claude_code.record,
    "codex": codex.record,
    "hermes": hermes.record,
    "openclaw": openclaw.record,
    "opencode": opencode.record,
}


def save(host, files):
    folder = REPOSITORY / "tests" / "fixtures" / "recorded" / host
    shutil.rmtree(folder, ignore_errors=True)
    for name, records in files.items():
        put(folder / name, trim.as_lines(trim.trimmed(records), hosts_folder()))


def main():
    parser = argparse.ArgumentParser(
        description="Record the format fixtures from the real hosts."
    )
    parser.add_argument("hosts", nargs="+", choices=RECORDERS)
    for host in parser.parse_args().hosts:
        save(host, in_jail(RECORDERS[host], host))


if __name__ == "__main__":
    main()

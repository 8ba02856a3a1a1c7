"""What `countersign up` becomes once the stack runs: it waits, and revives or stops the stack.

It is the same process, with the same lock. While it waits it has imported almost nothing, which saves 60 MB.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

_MOST_REVIVALS = 3
_DEATHS_COUNTED_SECONDS = 300


class _AskedToStop(Exception):
    pass


def stop_signals() -> list[signal.Signals]:
    numbers = [signal.SIGTERM, signal.SIGINT]
    # under nohup it is ignored, and must stay so
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    return numbers


def hold_signals() -> None:
    """One that arrives from now on waits for the keeper."""
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals())


def become(supervisord: int, deaths: list[float]) -> NoReturn:
    """Replaces this process's program. `supervisord` is the id of its child, which nobody may have waited for."""
    words = [sys.executable, "-P", "-m", "governance.stack.keeper"]
    os.execv(sys.executable, [*words, *map(str, [supervisord, *deaths])])


def _has_died(supervisord: int) -> bool:
    """Waits until it ends, or until this process is asked to stop. Returns whether it ended unasked."""

    def interrupt(*_: object) -> None:
        hold_signals()
        raise _AskedToStop

    try:
        for number in stop_signals():
            signal.signal(number, interrupt)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, stop_signals())
        _, status = os.waitpid(supervisord, 0)
        hold_signals()
    except _AskedToStop:
        with suppress(ChildProcessError):
            if os.waitpid(supervisord, os.WNOHANG) == (0, 0):
                os.kill(supervisord, signal.SIGTERM)
        return False
    return os.waitstatus_to_exitcode(status) not in (0, -signal.SIGTERM)


def main() -> None:
    has_died = _has_died(int(sys.argv[1]))

    from governance.config.home import Home
    from governance.config.settings import load_settings
    from governance.errors import CountersignError
    from governance.stack import supervisor

    home = Home.from_environment()
    supervisor.clear_away(home)
    if not has_died or signal.sigpending():
        print("Stopped.")
        return
    now = time.monotonic()
    earlier = map(float, sys.argv[2:])
    deaths = [at for at in earlier if now - at < _DEATHS_COUNTED_SECONDS]
    deaths.append(now)
    if len(deaths) > _MOST_REVIVALS:
        sys.exit("supervisord keeps ending. See `countersign logs supervisord`.")
    print("supervisord ended unexpectedly, so the stack starts again.", file=sys.stderr)
    # supervisord would inherit them held. One that arrives now ends this process, and `down` the stack.
    for number in stop_signals():
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, stop_signals())
    try:
        process = supervisor.start(home, load_settings(home))
    except (CountersignError, OSError) as error:
        sys.exit(str(error))
    hold_signals()
    become(process.pid, deaths)


if __name__ == "__main__":
    main()

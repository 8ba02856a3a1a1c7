"""A process that runs jobs for the combined worker, and ends when its input does.

It reads one job's id a line, and answers with an empty line when that job has ended.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import wait

from governance.ledger.jobs import TIME_LIMIT_SECONDS
from governance.stack.programs import PYTHON


class Helper:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [*PYTHON, "-m", "workers.helper"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def run(self, job_id: int) -> bool:
        """Returns whether the helper can take another job. If it dies, the scheduler queues its job again."""
        ids, answers = self._process.stdin, self._process.stdout
        assert ids and answers
        with suppress(BrokenPipeError):
            ids.write(b"%d\n" % job_id)
            # Not select(), which refuses a descriptor above 1,023.
            has_answered = wait([answers.fileno()], TIME_LIMIT_SECONDS)
            return bool(has_answered and answers.read(1))
        return False

    def end(self) -> None:
        """An idle helper holds nothing that needs saving."""
        with self._process:
            self._process.kill()


def main() -> None:
    # Whatever a job reads or prints must not get mixed up with the ids and answers.
    ids = os.fdopen(os.dup(0))
    answers = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    from governance.reloading import ReloadingApp

    # The worker watches the ledger, and tells only of an outage that lasts.
    reloading_app = ReloadingApp(sounds_alarm=False)
    for line in ids:
        signal.alarm(TIME_LIMIT_SECONDS)  # in case the worker has been killed meanwhile
        reloading_app.current(fresh=True).runner.run(int(line))
        signal.alarm(0)
        try:
            os.write(answers, b"\n")
        except BrokenPipeError:
            sys.exit()


if __name__ == "__main__":
    main()

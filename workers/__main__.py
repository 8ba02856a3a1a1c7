"""`python -m workers QUEUE` runs the worker of one queue, with a pool of processes."""

import sys

from governance.ledger.runner import QUEUES
from workers import worker


def main() -> None:
    if sys.argv[1:] not in [[queue] for queue in QUEUES]:
        raise SystemExit(f"usage: python -m workers {'|'.join(QUEUES)}")
    queue = sys.argv[1]
    options = []
    if queue == "model":
        options = ["--autoscale", "2,0"]  # it is idle nearly all day
    worker.run([queue], options)


if __name__ == "__main__":
    main()

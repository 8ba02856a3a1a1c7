"""Runs the benchmarks, each in a process of its own. Prints each figure beside its target, and fails on a miss."""

import argparse
import subprocess
import sys
from pathlib import Path

# A benchmark's module, the option that names its data, and the arguments of each of its runs.
BENCHMARKS: dict[str, tuple[str | None, list[list[str]]]] = {
    "reading": ("seeds", [[]]),
    "hook": (None, [[]]),
    "latency": (None, [[]]),
    "patrol": (None, [[]]),
    "context": (None, [[]]),
    "recall": ("locomo", [[]]),
    "recall_speed": ("locomo", [[]]),
    "learning": ("prompts", [[]]),
    "checks": ("rules", [[]]),
    "calls": ("calls", [[]]),
    "phrases": ("phrases", [[]]),
    "idle": (None, [[]]),
    "commands": (None, [[]]),
    "crash": (
        None,
        [
            ["--seed", "1"],
            ["--seed", "2"],
            ["--seed", "3", "--postgresql"],
            ["--seed", "4", "--postgresql"],
        ],
    ),
    "network": (None, [[]]),
    "year": (
        None,
        [
            ["--agents", "10"],
            ["--agents", "100", "--days", "28"],
            ["--agents", "100", "--workdays", "1"],
        ],
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"of {', '.join(BENCHMARKS)}; all by default",
    )
    parser.add_argument(
        "--seeds",
        type=Path,
        help="transcripts in folders named claude-code, openclaw or codex",
    )
    parser.add_argument(
        "--locomo",
        type=Path,
        help="a file in the format of LoCoMo (Maharana et al., ACL 2024)",
    )
    parser.add_argument(
        "--prompts",
        type=Path,
        help="labelled sessions, in a folder person-N for each person",
    )
    parser.add_argument("--calls", type=Path, help="labelled tool calls, as JSON Lines")
    parser.add_argument(
        "--phrases", type=Path, help="labelled messages, separated by tabs"
    )
    parser.add_argument(
        "--rules",
        type=Path,
        help="rules with their cases, as JSON Lines; it calls your home's model",
    )
    options = parser.parse_args()
    for name in options.names:
        if name not in BENCHMARKS:
            parser.error(
                f"there is no benchmark {name}; choose from {', '.join(BENCHMARKS)}"
            )
        if (needs := BENCHMARKS[name][0]) and not getattr(options, needs):
            parser.error(f"{name} needs --{needs}")
    failed = []
    for name in options.names or BENCHMARKS:
        needs, runs = BENCHMARKS[name]
        if needs and not getattr(options, needs):
            print(f"== {name}: left out, since it needs --{needs}", flush=True)
            continue
        for arguments in runs:
            print("==", title := " ".join((name, *arguments)), flush=True)
            data = [str(getattr(options, needs))] if needs else []
            if subprocess.run(
                [sys.executable, "-m", f"benchmarks.{name}", *data, *arguments]
            ).returncode:
                failed.append(title)
    sys.exit(f"Missed or failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()

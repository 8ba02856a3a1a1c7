"""Installs the pinned hosts from npm and PyPI: `python -m tests.hosts.lab.install FOLDER`."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from tests.hosts.lab.paths import REPOSITORY

PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "openclaw": "openclaw@2026.9.6",
    "opencode": "opencode-ai@1.19.5",
}
PYTHON_PACKAGES = {"hermes": "hermes-agent[anthropic,mcp,messaging]==0.19.0"}


def is_installed(folder):
    programs = ("node", *PACKAGES, *PYTHON_PACKAGES)
    return all((folder / "bin" / program).exists() for program in programs)


def find_node():
    """The Node.js on PATH, if OpenClaw runs on it."""
    node = shutil.which("node")
    if node is None:
        raise SystemExit("Node.js is not on PATH.")
    version = subprocess.check_output([node, "--version"], text=True).strip()
    major, minor = (int(part) for part in version.removeprefix("v").split(".")[:2])
    is_supported = (major == 24 and minor >= 16) or (major, minor) >= (26, 1)
    if not is_supported:
        raise SystemExit(
            f"OpenClaw needs Node.js 24.16 or a later 24, or 26.1 and up. PATH has {version}."
        )
    return Path(node).resolve()


def link(folder, name, target):
    path = folder / "bin" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def install(folder):
    link(folder, "node", find_node())
    for program, package in PACKAGES.items():
        prefix = folder / program
        subprocess.run(
            ["npm", "install", "--no-audit", "--no-fund", "--prefix", prefix, package],
            check=True,
        )
        link(folder, program, prefix / "node_modules" / ".bin" / program)


def install_from_pypi(folder):
    """Each program gets a virtual environment of its own."""
    for program, package in PYTHON_PACKAGES.items():
        prefix = folder / program
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
        subprocess.run([prefix / "bin" / "pip", "install", "-q", package], check=True)
        link(folder, program, prefix / "bin" / program)


def main():
    parser = argparse.ArgumentParser(description="Install the pinned agent hosts.")
    parser.add_argument(
        "folder", type=Path, help="where they go, outside the repository"
    )
    folder = parser.parse_args().folder.resolve()
    if folder.is_relative_to(REPOSITORY):
        parser.error("choose a folder outside the repository")
    install(folder)
    install_from_pypi(folder)
    print(f"Installed. Run the tests with HOSTS={folder}")


if __name__ == "__main__":
    main()

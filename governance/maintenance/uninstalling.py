"""Takes out all that Countersign put outside its home and, if told to, the home's own files."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from governance.backups import archive
from governance.backups.rule_blocks import RuleBlocks
from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.connect import record
from governance.connect.connections import Connections
from governance.errors import CountersignError
from governance.history import files
from governance.history.block import RuleDocument
from governance.hosts import registry
from governance.stack import service
from governance.text.own_output import BLOCK_BEGIN, HELPER_FOLDER

# The home may be a folder that holds other things too, so only these go.
_OWN_PATTERNS = [
    *archive.FILES,
    *archive.FOLDERS,
    HELPER_FOLDER,
    ".backup-in-progress",
    ".restore-in-progress",
]
_OWN_PATTERNS += [
    "ledger.sqlite3*",
    *(f"{name}-replaced-[0-9]*" for name in ("ledger", "fleet", "history")),
]
_OWN_PATTERNS += (
    "backups chroma chroma.old hooks locks logs pictures run scoped turns "
    "operators.json ledger.damaged fleet.last-good.yaml node.id frozen.json fleet.copied fleet.set-aside-*.yaml"
).split()


@dataclass(frozen=True, slots=True)
class Step:
    what: str
    carry_out: Callable[[], object]
    afterwards: str = ""


def plan(
    home: Home, connections: Connections, blocks: RuleBlocks, actor: str
) -> list[Step]:
    steps = []
    unit = service.unit_for(home)
    if unit.path.exists():
        steps.append(
            Step(
                f"the unit {unit.path}",
                unit.path.unlink,
                f"Have the system forget the unit: {unit.stop}",
            )
        )
    for name in record.load(home).links:
        disconnect = partial(connections.change, name, actor, connected=False)
        steps.append(
            Step(
                f"the hooks and MCP server of {name}",
                disconnect,
                f"Restart the host of {name}.",
            )
        )
    for path in filter(_may_hold_a_block, blocks.paths()):
        steps.append(
            Step(f"the block of rules in {path}", partial(blocks.remove, path, actor))
        )
    return steps


def _may_hold_a_block(path: Path) -> bool:
    """True also when the file cannot be read, so that the step fails and says why."""
    try:
        if path.is_file():
            content = files.read(path)
        else:
            content = b""
        return BLOCK_BEGIN.encode() in content and bool(RuleDocument(content).block())
    except (CountersignError, OSError):
        return True


def carry_out(steps: list[Step]) -> tuple[list[Step], list[str]]:
    """Returns the steps that were done, and the problems. A step that fails does not stop the rest."""
    done = []
    problems = []
    for step in steps:
        try:
            step.carry_out()
            done.append(step)
        except (CountersignError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            problems.append(f"Could not remove {step.what}: {cause}")
    return done, problems


def delete_data(home: Home, fleet: Fleet) -> list[str]:
    """Returns the names that are left, since they are not ours."""
    agent_folders = []
    for agent in fleet.local.agents.values():
        for folder in (agent.workspace, agent.transcripts):
            if folder:
                agent_folders.append(folder.resolve())
    paths: list[Path] = []
    for pattern in _OWN_PATTERNS + registry.plugins_folders():
        paths += home.root.glob(pattern)

    for path in paths:
        # such as `transcripts: logs`
        if any(folder.is_relative_to(path) for folder in agent_folders):
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    left = sorted(path.name for path in home.root.iterdir())
    if not left:
        home.root.rmdir()
    return left

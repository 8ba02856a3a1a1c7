"""The user's git repository, read from its files: no git program runs, so none of its hooks can."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from governance.hosts.protocol import Agents


@dataclass(frozen=True, slots=True)
class Checkout:
    root: Path
    git_folder: Path  # this worktree's own
    common_folder: Path  # shared by all worktrees

    def worktrees(self) -> list[Path]:
        """The main worktree first. A worktree that was deleted but not pruned is still listed."""
        roots = []
        if self.common_folder.name == ".git":
            roots.append(self.common_folder.parent)
        for link in sorted(self.common_folder.glob("worktrees/*/gitdir")):
            if target := _pointer(link):
                roots.append(target.parent)
        return list(dict.fromkeys([*roots, self.root]))

    def tracks(self, path: Path) -> bool:
        from dulwich.index import Index  # slow to import, and sweeps never need it

        index_file = self.git_folder / "index"
        if not index_file.exists():
            return False
        if any(self.git_folder.glob("sharedindex.*")):
            return path.exists()
        try:
            return os.fsencode(path.relative_to(self.root).as_posix()) in Index(
                index_file
            )
        except Exception:
            # an index format that dulwich cannot read: the safe answer is to ask
            return path.exists()

    def ignore_locally(self, path: Path) -> None:
        """List the file in info/exclude, which teammates never get."""
        pattern = os.fsencode(self.exclude_pattern(path))
        self.exclude_file.parent.mkdir(exist_ok=True)
        with self.exclude_file.open("a+b") as file:
            file.seek(0)
            content = file.read()
            if pattern in content.splitlines():
                return
            if content and not content.endswith(b"\n"):
                file.write(b"\n")
            file.write(pattern + b"\n")

    def stop_ignoring(self, path: Path) -> bool:
        """Returns whether the file was listed."""
        if not self.exclude_file.exists():
            return False
        line = os.fsencode(self.exclude_pattern(path)) + b"\n"
        lines = self.exclude_file.read_bytes().splitlines(keepends=True)
        if line not in lines:
            return False
        lines.remove(line)
        self.exclude_file.write_bytes(b"".join(lines))
        return True

    @property
    def exclude_file(self) -> Path:
        return self.common_folder / "info" / "exclude"

    def exclude_pattern(self, path: Path) -> str:
        return "/" + re.sub(
            r"([\\*?\[ ])", r"\\\1", path.relative_to(self.root).as_posix()
        )


def checkout_of(path: Path) -> Checkout | None:
    real = Path(os.path.realpath(path))
    for root in (real, *real.parents):
        git_folder: Path | None = root / ".git"
        if os.path.isfile(root / ".git"):
            git_folder = _pointer(root / ".git")
        if git_folder and os.path.exists(git_folder / "HEAD"):
            return Checkout(
                root, git_folder, _pointer(git_folder / "commondir") or git_folder
            )
    return None


def main_worktree(folder: Path) -> Path:
    """The root of the main worktree of the repository that holds this folder, or else the folder itself."""
    if checkout := checkout_of(folder):
        return checkout.worktrees()[0]
    return folder


def project_of(folder: Path) -> Path:
    """As `main_worktree`, but a home folder that is kept in git does not make one project of all that is in it."""
    root = main_worktree(folder)
    if root.resolve() == Path.home().resolve():
        return folder
    return root


def workspaces(name: str, agents: Agents) -> list[Path]:
    """The agent's workspace, then its twins: the same folder in each other worktree, unless an agent works there."""
    own = Path(os.path.realpath(agents[name].workspace))
    checkout = checkout_of(own)
    if checkout is None:
        return [own]
    twins = [
        root / own.relative_to(checkout.root)
        for root in checkout.worktrees()
        if root != checkout.root
    ]
    if not twins:
        return [own]
    taken = {Path(os.path.realpath(agent.workspace)) for agent in agents.values()}
    return [own] + [twin for twin in twins if twin not in taken]


def existing_twins(name: str, agents: Agents) -> list[Path]:
    _, *twins = workspaces(name, agents)
    return [twin for twin in twins if twin.is_dir()]


class WorkspaceOwners:
    """Says which agent a working directory belongs to."""

    def __init__(self, agents: Agents, *, any_subfolder: bool = False) -> None:
        """With `any_subfolder`, an agent owns all that is under its workspace, as it does for the hook."""
        self._any_subfolder = any_subfolder
        self.owners: dict[Path, str] = {}
        for name, agent in agents.items():
            for folder in (agent.workspace, *workspaces(name, agents)):
                self.owners.setdefault(folder, name)
        self._answers: dict[Path, str | None] = {}

    def owner_of(self, cwd: Path) -> str | None:
        if cwd not in self._answers:
            self._answers[cwd] = self._look_up(cwd)
        return self._answers[cwd]

    def _look_up(self, cwd: Path) -> str | None:
        if cwd in self.owners:
            return self.owners[cwd]
        folder = next((parent for parent in cwd.parents if parent in self.owners), None)
        if folder is None:
            return None
        if self._any_subfolder:
            return self.owners[folder]
        # A subfolder counts only within one repository: an agent in ~ does not own every project.
        outer = checkout_of(folder)
        inner = checkout_of(cwd)
        if outer and inner and outer.common_folder == inner.common_folder:
            return self.owners[folder]
        return None


def _pointer(file: Path) -> Path | None:
    try:
        target = os.fsdecode(file.read_bytes()).strip().removeprefix("gitdir:").strip()
    except OSError:
        return None
    if not target:
        return None
    return Path(os.path.realpath(file.parent / target))

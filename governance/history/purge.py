"""Rewrites Countersign's own git history without a secret, in a new repository that takes the old one's place."""

import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from governance.config.home import Home
from governance.history import repair

if TYPE_CHECKING:
    from dulwich.repo import Repo

Scrub = Callable[[bytes], bytes]


def rewrite(home: Home, scrub: Scrub) -> dict[str, str]:
    """Returns the new id of each object that changed."""
    from dulwich.repo import Repo

    git_folder = home.root / "history" / ".git"
    draft = git_folder.with_name(".git-purged")
    old = git_folder.with_name(".git-unpurged")
    with home.lock("history"):
        # an earlier purge was killed between its two renames
        if old.exists() and not git_folder.exists():
            old.rename(git_folder)
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)
        if not (git_folder / "config").exists():
            return {}
        try:
            with (
                Repo(git_folder) as source,
                Repo.init_bare(draft, mkdir=True, default_branch=b"main") as target,
            ):
                copied = _copy_all(source, target, scrub)
        except repair.damage_errors():
            repair.set_aside(home)  # `purge` lists what was set aside
            return {}
        git_folder.rename(old)
        draft.rename(git_folder)
        shutil.rmtree(old)
    new_ids = {}
    for before, after in copied.items():
        if before != after:
            new_ids[before.decode()] = after.decode()
    return new_ids


def _copy_all(source: "Repo", target: "Repo", scrub: Scrub) -> dict[Any, Any]:
    """Copy the whole repository, and return the new id of every object."""
    from dulwich.refs import HEADREF

    copied: dict[Any, Any] = {}
    _, head = source.refs.follow(HEADREF)
    if head:
        walker = source.get_walker([head], reverse=True, order="topo")
        commit_ids = [entry.commit.id for entry in walker]
        for commit_id in commit_ids:
            target.refs[HEADREF] = _copy(source, target, commit_id, scrub, copied)
    for object_id in source.object_store:  # patrol keeps versions that no commit holds
        if object_id not in copied and source[object_id].type_name == b"blob":
            _copy(source, target, object_id, scrub, copied)
    return copied


def _copy(
    source: "Repo", target: "Repo", name: Any, scrub: Scrub, copied: dict[Any, Any]
) -> Any:
    from dulwich.objects import Blob, Commit, ShaFile, Tree

    if name not in copied:
        found = source[name]
        clean: ShaFile
        if isinstance(found, Commit):
            clean = commit = found
            commit.tree = _copy(source, target, found.tree, scrub, copied)
            commit.parents = [copied[parent] for parent in found.parents]
            commit.message = scrub(found.message)
        elif isinstance(found, Tree):
            clean = tree = Tree()
            for path, mode, child in found.items():
                tree.add(scrub(path), mode, _copy(source, target, child, scrub, copied))
        else:
            clean = Blob.from_string(scrub(found.as_raw_string()))
        target.object_store.add_object(clean)
        copied[name] = clean.id
    return copied[name]

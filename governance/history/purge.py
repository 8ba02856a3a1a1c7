"""Rewrites Countersign's own git history without a secret, in a new repository that takes the old one's place."""

import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from governance.config.home import Home

if TYPE_CHECKING:
    from dulwich.repo import Repo

Scrub = Callable[[bytes], bytes]


def rewrite(home: Home, scrub: Scrub) -> dict[str, str]:
    """Returns the new id of each object that changed."""
    from dulwich.refs import HEADREF
    from dulwich.repo import Repo

    git_folder = home.root / "history" / ".git"
    draft, old = git_folder.with_name(".git-purged"), git_folder.with_name(".git-unpurged")
    with home.lock("history"):
        if old.exists() and not git_folder.exists():  # an earlier purge was killed between its two renames
            old.rename(git_folder)
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)
        if not (git_folder / "config").exists():
            return {}
        copied: dict[Any, Any] = {}
        with Repo(git_folder) as source, Repo.init_bare(draft, mkdir=True, default_branch=b"main") as target:
            head = source.refs.follow(HEADREF)[1]
            commits = [each.commit.id for each in source.get_walker([head], reverse=True, order="topo")] if head else []
            for each in commits:
                target.refs[HEADREF] = _copy(source, target, each, scrub, copied)
            for each in source.object_store:  # patrol keeps versions to compare with that no commit holds
                if each not in copied and source[each].type_name == b"blob":
                    _copy(source, target, each, scrub, copied)
        git_folder.rename(old)
        draft.rename(git_folder)
        shutil.rmtree(old)
    return {before.decode(): after.decode() for before, after in copied.items() if before != after}


def _copy(source: "Repo", target: "Repo", name: Any, scrub: Scrub, copied: dict[Any, Any]) -> Any:
    from dulwich.objects import Blob, Commit, ShaFile, Tree

    if name not in copied:
        found = source[name]
        clean: ShaFile
        if isinstance(found, Commit):
            clean = commit = found
            commit.tree = _copy(source, target, found.tree, scrub, copied)
            commit.parents, commit.message = [copied[each] for each in found.parents], scrub(found.message)
        elif isinstance(found, Tree):
            clean = tree = Tree()
            for path, mode, child in found.items():
                tree.add(scrub(path), mode, _copy(source, target, child, scrub, copied))
        else:
            clean = Blob.from_string(scrub(found.as_raw_string()))
        target.object_store.add_object(clean)
        copied[name] = clean.id
    return copied[name]

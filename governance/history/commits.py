"""Countersign's own git repository, which holds a redacted copy of each file that it has changed."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from governance.config.home import Home
from governance.history import files
from governance.text.redaction import redact

if TYPE_CHECKING:
    from dulwich.repo import Repo

_AUTHOR = b"Countersign <countersign@localhost>"


class History:
    def __init__(self, home: Home) -> None:
        self._home = home

    def change(self, path: Path, edit: files.Edit, message: str) -> str:
        """Edit the file and commit it; returns the commit. Repeating it after a crash adds nothing."""
        path = Path(os.path.realpath(path))  # through a symlink, so that the link itself stays
        with self._home.lock(f"file:{path}"):
            before, after = files.rewrite(path, edit)
            with self._home.lock("history"), self._open() as repository:
                if before and before != after:  # others' edits get a commit of their own, so ours is one line
                    _commit(repository, path, before, f"Record {path.name} as found")
                return _commit(repository, path, after, message)

    def _open(self) -> "Repo":
        from dulwich.repo import Repo

        git_folder = self._home.folder("history") / ".git"
        if not (git_folder / "config").exists():
            draft = self._home.folder("history") / f".git-{time.time_ns()}"
            Repo.init_bare(draft, mkdir=True, default_branch=b"main").close()
            draft.rename(git_folder)
        for stale in (*git_folder.glob("refs/heads/*.lock"), *git_folder.glob("objects/??/*.lock")):
            stale.unlink()  # left by a killed process: we hold the only lock that matters
        return Repo(git_folder)


def _commit(repository: "Repo", path: Path, content: bytes, message: str) -> str:
    from dulwich.object_store import commit_tree_changes
    from dulwich.objects import Blob, Commit, Tree
    from dulwich.refs import HEADREF

    store = repository.object_store
    blob = Blob.from_string(redact(content.decode(errors="surrogateescape")).encode(errors="surrogateescape"))
    store.add_object(blob)
    parent = repository[head] if (head := repository.refs.follow(HEADREF)[1]) else None
    if not isinstance(parent, Commit):
        parent = None
        store.add_object(Tree())
    old_tree = parent.tree if parent else Tree().id
    tree = commit_tree_changes(store, old_tree, [(os.fsencode(path).lstrip(b"/"), 0o100644, blob.id)])
    if parent and tree == old_tree:
        return parent.id.decode()
    commit = Commit()
    commit.tree, commit.parents = tree, [parent.id] if parent else []
    commit.author = commit.committer = _AUTHOR
    commit.author_time = commit.commit_time = int(time.time())
    commit.author_timezone = commit.commit_timezone = 0
    commit.message = redact(message).encode() + b"\n"
    store.add_object(commit)
    repository.refs[HEADREF] = commit.id
    return commit.id.decode()

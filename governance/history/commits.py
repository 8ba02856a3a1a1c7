"""Countersign's own git repository, which holds a redacted copy of each file that it changes or watches."""

import logging
import os
import stat
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from governance.config.home import Home
from governance.errors import CountersignError
from governance.history import files, repair
from governance.text.redaction import redact

if TYPE_CHECKING:
    from dulwich.objects import Commit, ObjectID
    from dulwich.repo import Repo

log = logging.getLogger(__name__)
_AUTHOR = b"Countersign <countersign@localhost>"
_MOST_LOOSE_OBJECTS = 3000
_FILE_MODE = 0o100644
_EXECUTABLE_MODE = 0o100755
_T = TypeVar("_T")


class History:
    def __init__(self, home: Home) -> None:
        self._home = home

    def change(self, path: Path, edit: files.Edit, message: str) -> str:
        """Edit the file and commit it; returns the commit. Repeating it after a crash adds nothing."""
        # through a symlink, so that the link itself stays
        path = Path(os.path.realpath(path))
        with self._home.lock(f"file:{path}"):
            before, after = files.rewrite(path, edit)

            def commit(repository: "Repo") -> str:
                # others' edits get a commit of their own, so ours is one line
                if before and before != after:
                    _commit(repository, path, before, f"Record {path.name} as found")
                return _commit(repository, path, after, message)

            return self._use(commit)

    def record(
        self, contents: Mapping[Path, bytes | None], message: str
    ) -> dict[Path, str | None]:
        """Commit these files as they are, None for one that is gone. Returns the blob of each."""

        def commit(repository: "Repo") -> dict[Path, str | None]:
            blobs: dict[Path, ObjectID | None] = dict.fromkeys(contents)
            for path, content in contents.items():
                if content is not None:
                    blobs[path] = _store(repository, content)
            _commit_blobs(repository, blobs, message)
            return {path: _as_text(blob) for path, blob in blobs.items()}

        if not contents:
            return {}
        return self._use(commit)

    def keep(self, content: bytes) -> str:
        """Store content that no commit holds, as a version to compare with."""
        return self._use(lambda repository: _store(repository, content).decode())

    def has(self, *blobs: str | None) -> bool:
        return all(self._find(blob) is not None for blob in blobs if blob)

    def blob(self, blob: str) -> bytes:
        content = self._find(blob)
        if content is None:
            raise CountersignError("the history no longer holds that version")
        return content

    def was_executable(self, path: Path) -> bool:
        """In the newest commit that holds the file."""
        return self._use(partial(_was_executable, path), to_write=False)

    def compact(self) -> None:
        """A loose object takes a whole block of the disk, and each commit makes several."""

        def pack(repository: "Repo") -> None:
            loose = list(Path(repository.object_store.path).glob("??/*"))
            if len(loose) >= _MOST_LOOSE_OBJECTS:
                repository.object_store.pack_loose_objects()

        self._use(pack)

    def _find(self, blob: str) -> bytes | None:
        def read(repository: "Repo") -> bytes | None:
            if blob.encode() not in repository:
                return None
            return repository[blob.encode()].as_raw_string()

        return self._use(read, to_write=False)

    def _use(self, work: "Callable[[Repo], _T]", *, to_write: bool = True) -> _T:
        """If the repository turns out to be damaged, the work is done again in a new one."""
        with self._home.lock("history"):
            try:
                with self._open(to_write=to_write) as repository:
                    return work(repository)
            except repair.damage_errors() as error:
                log.warning("The history is damaged, and is set aside: %r", error)
                repair.set_aside(self._home)
            with self._open(to_write=to_write) as repository:
                return work(repository)

    def _open(self, *, to_write: bool = True) -> "Repo":
        from dulwich.repo import Repo

        git_folder = self._home.folder("history") / ".git"
        if not (git_folder / "config").exists():
            draft = self._home.folder("history") / f".git-{time.time_ns()}"
            Repo.init_bare(draft, mkdir=True, default_branch=b"main").close()
            draft.rename(git_folder)
        if to_write:
            for pattern in ("refs/heads/*.lock", "objects/??/*.lock"):
                for stale in git_folder.glob(pattern):
                    # left by a killed process: we hold the only lock that matters
                    stale.unlink()
        repository = Repo(git_folder)
        # Otherwise a power cut can leave a reference to an empty object.
        repository.object_store.fsync_object_files = True
        return repository


def _as_text(blob: "ObjectID | None") -> str | None:
    return blob.decode() if blob else None


def _store(repository: "Repo", content: bytes) -> "ObjectID":
    from dulwich.objects import Blob

    text, mark, codec = files.decode(content)
    if codec == "utf-8":
        clean = mark + redact(text).encode(errors="surrogateescape")
    else:  # Git shows UTF-16 as binary, so it is kept as UTF-8
        clean = redact(text).encode(errors="replace")
    blob = Blob.from_string(clean)
    repository.object_store.add_object(blob)
    repository.object_store.get_raw(blob.id)  # one that was there before may be damaged
    return blob.id


def _mode_of(path: Path) -> int:
    with suppress(OSError):
        if path.stat().st_mode & stat.S_IXUSR:
            return _EXECUTABLE_MODE
    return _FILE_MODE


def _was_executable(path: Path, repository: "Repo") -> bool:
    from dulwich.errors import NotTreeError
    from dulwich.object_store import tree_lookup_path

    head = _head_commit(repository)
    if head is None:
        return False
    name = os.fsencode(path).lstrip(b"/")
    for entry in repository.get_walker([head.id]):
        with suppress(KeyError, NotTreeError):
            mode, _ = tree_lookup_path(repository.__getitem__, entry.commit.tree, name)
            return mode == _EXECUTABLE_MODE
    return False


def _commit(repository: "Repo", path: Path, content: bytes, message: str) -> str:
    return _commit_blobs(repository, {path: _store(repository, content)}, message)


def _head_commit(repository: "Repo") -> "Commit | None":
    from dulwich.objects import Commit
    from dulwich.refs import HEADREF

    _, head = repository.refs.follow(HEADREF)
    if not head:
        return None
    found = repository[head]
    if isinstance(found, Commit):
        return found
    return None


def _changed_tree(
    repository: "Repo", tree: "ObjectID", blobs: "Mapping[Path, ObjectID | None]"
) -> "ObjectID":
    from dulwich.object_store import commit_tree_changes

    store = repository.object_store
    load = cache(repository.__getitem__)
    gone = set()
    written = []
    for path, blob in blobs.items():
        name = os.fsencode(path).lstrip(b"/")
        stored = _file_on_the_way(load, tree, name)
        if blob:
            written.append((name, _mode_of(path), blob))
            if stored and stored != name:  # a folder has taken its place
                gone.add(stored)
        elif stored == name:
            gone.add(name)
    # Apart, since dulwich fails where one change turns a file into a folder, or back.
    if gone:
        tree = commit_tree_changes(store, tree, [(name, None, None) for name in gone])
    return commit_tree_changes(store, tree, written)


def _file_on_the_way(
    load: "Callable[[ObjectID], object]", tree: "ObjectID", name: bytes
) -> bytes | None:
    """The file that the tree has under this name, or in place of one of its folders."""
    from dulwich.objects import Tree

    steps = name.split(b"/")
    for depth, step in enumerate(steps, 1):
        folder = load(tree)
        assert isinstance(folder, Tree)
        if step not in folder:
            return None
        mode, tree = folder[step]
        if not stat.S_ISDIR(mode):
            return b"/".join(steps[:depth])
    return None


def _commit_blobs(
    repository: "Repo", blobs: "Mapping[Path, ObjectID | None]", message: str
) -> str:
    from dulwich.objects import Commit, Tree
    from dulwich.refs import HEADREF

    store = repository.object_store
    parent = _head_commit(repository)
    if parent:
        parents = [parent.id]
        old_tree = parent.tree
    else:
        parents = []
        old_tree = Tree().id
        store.add_object(Tree())
    tree = _changed_tree(repository, old_tree, blobs)
    if parent and tree == old_tree:
        return parent.id.decode()

    commit = Commit()
    commit.tree = tree
    commit.parents = parents
    commit.author = commit.committer = _AUTHOR
    commit.author_time = commit.commit_time = int(time.time())
    commit.author_timezone = commit.commit_timezone = 0
    commit.message = redact(message).encode() + b"\n"
    store.add_object(commit)
    repository.refs[HEADREF] = commit.id
    return commit.id.decode()

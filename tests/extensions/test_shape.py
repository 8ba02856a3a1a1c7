"""Only its own package knows a host, only its own module knows a provider, and imports have no cycle."""

import ast
import graphlib
import re
import subprocess
import sys

import pytest

from governance.registration import HOSTS, PROVIDERS
from tests.world import ROOT

# Files that name a host for another reason than to treat its agents differently.
MAY_NAME_HOSTS = {
    "governance/registration.py",
    "governance/hook/guard.py",  # an agent of any host may try to unhook any other host
    # an agent of any host may run `openclaw message send`
    "governance/gates/defaults.py",
    "governance/evals/judge.py",  # it hides well-known names from the judge
    # words in the names of working notes, such as CLAUDE.md
    "governance/skills/episodes.py",
    # one host can drive another, so every reader knows every host's injected text
    "governance/hosts/reader.py",
    # OpenCode loads Claude Code's instructions and skills
    "governance/hosts/opencode/host.py",
    "governance/hosts/opencode/layout.py",
    "governance/hosts/opencode/monitor.py",
    "governance/models/claude_cli.py",  # a provider
    "bot/service.py",  # advice about a shared token
    "governance/config/starter.py",  # an example in the comments of a new fleet.yaml
}
# Where a host's name is no ordinary word, it may appear nowhere else, not even inside a path or a variable's name.
DISTINCT_WORDS = {
    "claude-code": r"claude(?!-(?:sonnet|haiku|opus|\[))",  # but for the names of models
    "codex": "codex",
    "generic": r"^generic$|hosts\.generic",
    "hermes": "hermes",
    "openclaw": "openclaw",
    "opencode": "opencode",
}


def modules(*folders):
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*.py")):
            yield path.relative_to(ROOT).as_posix(), ast.parse(path.read_text())


def words_in_logic(tree):
    """Its strings and names, without docstrings and comments."""
    docstrings = {
        id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)
    }
    for node in ast.walk(tree):
        if id(node) not in docstrings:
            yield from (
                value for _, value in ast.iter_fields(node) if isinstance(value, str)
            )


@pytest.mark.parametrize("runtime", HOSTS.built_in)
def test_no_logic_outside_a_hosts_package_names_it(runtime):
    package = f"governance/hosts/{runtime.replace('-', '_')}/"
    pattern = re.compile(rf"hosts\.{runtime.replace('-', '_')}\b")
    if runtime in DISTINCT_WORDS:
        pattern = re.compile(DISTINCT_WORDS[runtime], re.IGNORECASE)
    found = []
    for path, tree in modules("governance", "bot", "workers"):
        if not path.startswith(package) and path not in MAY_NAME_HOSTS:
            found += [
                (path, word) for word in words_in_logic(tree) if pattern.search(word)
            ]
    assert found == []


def test_nothing_compares_an_agents_runtime_with_a_name():
    found = []
    for path, tree in modules("governance", "bot", "workers"):
        for node in ast.walk(tree):
            if isinstance(node, ast.Compare) and re.search(
                r"runtime (==|!=|in|not in) \(?'", ast.unparse(node)
            ):
                found.append(path)
    assert found == []


def test_only_the_registry_names_a_provider():
    found = []
    for path, tree in modules("governance", "bot", "workers"):
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and node.value in PROVIDERS.built_in:
                found.append(path)
    # that names the SDK's logger
    assert set(found) - {"governance/config/logs.py"} == {"governance/registration.py"}


def test_no_import_cycle():
    trees = {}
    for path, tree in modules("governance", "bot", "workers"):
        trees[path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")] = (
            tree
        )
    graph = {
        name: imported_by(tree) & (trees.keys() - {name})
        for name, tree in trees.items()
    }
    graphlib.TopologicalSorter(graph).prepare()


def imported_by(tree):
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.add(node.module)
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return names


@pytest.mark.parametrize(
    "runtime", [name for name in HOSTS.built_in if HOSTS[name].connector]
)
def test_a_dialect_loads_without_site_packages_or_anything_slow(runtime):
    code = (
        f"import sys; sys.path.append({str(ROOT)!r}); from governance.hook.dialect import load_dialect; "
        f"load_dialect({runtime!r}, '', ''); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-I", "-S", "-c", code],
        capture_output=True,
        text=True,
        check=True,
    )
    assert not set(loaded.stdout.split()) & {
        "re",
        "json",
        "typing",
        "enum",
        "dataclasses",
        "pathlib",
    }

"""Runs inside the jail: compares what Countersign says that a host loads with what the host sends to its model."""

import json
import os
import shutil
import uuid

from governance.config.fleet import Agent
from governance.hosts import registry
from tests.hosts.lab import codex
from tests.hosts.lab.paths import HOME, WORKSPACE, append, put

VAULT = HOME / "vault"


def plain(path, text):
    put(path, text)


def symlink_inside(path, text):
    put(WORKSPACE / "docs/rules.md", text)
    path.symlink_to(WORKSPACE / "docs/rules.md")


def symlink_outside(path, text):
    put(VAULT / "rules.md", text)
    path.symlink_to(VAULT / "rules.md")


def hard_link(path, text):
    put(VAULT / "rules.md", text)
    os.link(VAULT / "rules.md", path)


def linked_folder(path, text):
    put(VAULT / path.name, text)
    path.parent.rmdir()
    path.parent.symlink_to(VAULT)


def excluded(path, text):
    put(path, text)
    settings = {"claudeMdExcludes": ["**/rules/*.{md,txt}"]}
    put(WORKSPACE / ".claude/settings.json", json.dumps(settings))


def allowed_outside(path, text):
    symlink_outside(path, text)
    answers = {str(WORKSPACE): {"hasClaudeMdExternalIncludesApproved": True}}
    put(HOME / ".claude.json", json.dumps({"projects": answers}))


def untrusted(path, text):
    put(path, text)
    append(
        codex.CONFIG_FILE, f'\n[projects."{WORKSPACE}"]\ntrust_level = "untrusted"\n'
    )


def without_project_files(path, text):
    put(path, text)
    os.environ["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"


LINKS = (plain, symlink_inside, symlink_outside, hard_link)
SET_UPS = {
    "claude-code": (*LINKS, linked_folder, excluded, allowed_outside),
    "codex": (*LINKS, untrusted),
    "openclaw": LINKS,
    "opencode": (*LINKS, without_project_files),
}


def compare(host, model):
    agent = Agent(runtime=host.name, workspace=WORKSPACE)
    ours = registry.host_of(agent)
    path = WORKSPACE / ours.rule_file
    host.start()
    sent = {}
    foreseen = {}
    for set_up in SET_UPS[host.name]:
        for folder in (VAULT, WORKSPACE / ".claude"):
            shutil.rmtree(folder, ignore_errors=True)
        path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = uuid.uuid4().hex
        set_up(path, text)
        foreseen[set_up.__name__] = not ours.why_not_loaded(agent, path)
        host.turn("Hello.")
        sent[set_up.__name__] = model.saw(text)
    return {"sent": sent, "foreseen": foreseen}

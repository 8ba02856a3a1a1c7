"""Writes the first fleet.yaml, and single settings into .env."""

import os
import re
from collections.abc import Collection, Sequence

from governance.config.fleet import Agent, Models
from governance.config.home import Home
from governance.config.reading import read_config_text
from governance.config.yaml_text import scalar
from governance.registration import HOSTS, PROVIDERS

_TEMPLATE = """\
# Countersign's fleet. A running stack picks up changes; `countersign doctor` checks them.
# To rename, move or remove an agent, use `countersign agent`, so that its rules and hooks follow.

agents:
  # my-agent:
  #   runtime: generic              # {runtimes}
  #   workspace: ~/agents/mine      # where it works, and where its rules go
  #   transcripts: ~/agents/mine/logs
  #   auto_apply: false             # true: apply your own typed words that the skeptic kept, unasked
  #   headless_prompts: operator    # automation: prompts from `claude -p` and its kin are scripts

models:
  provider: {provider}  # who may read excerpts of transcripts: {providers} | none
  reflector: {reflector}  # proposes lessons
  skeptic: {skeptic}  # a cheaper model that tries to reject each one
  daily_budget_usd: {usd:g}
  daily_budget_tokens: {tokens}

# schedule:                         # in this machine's time zone, unless you name another
#   timezone: Europe/Berlin
#   reflector: "04:10"
#   digest: "08:00"
#   quiet_hours: "22:00-07:00"

# ignore:                           # transcript folders that no agent is meant to claim
#   - ~/.claude/projects/-tmp
"""


def name_agents(
    found: Sequence[tuple[str, Agent]], taken: Collection[str] = ()
) -> dict[str, Agent]:
    """Valid, distinct names from the suggested ones."""
    named: dict[str, Agent] = {}
    in_use = {"all", *(name.lower() for name in taken)}
    for suggested, agent in found:
        base = re.sub(r"[^\w.-]+", "-", suggested.lower()).strip("-.")[:40] or "agent"
        choices = [base, f"{base}-{agent.runtime}"]
        choices += [f"{base}-{number}" for number in range(2, len(in_use) + 2)]
        name = next(choice for choice in choices if choice not in in_use)
        named[name] = agent
        in_use.add(name)
    return named


def first_fleet_text(models: Models) -> str:
    """A fleet.yaml without agents."""
    return _TEMPLATE.format(
        runtimes=" | ".join(HOSTS),
        providers=" | ".join(PROVIDERS),
        provider=models.provider,
        reflector=scalar(models.reflector),
        skeptic=scalar(models.skeptic),
        usd=models.daily_budget_usd,
        tokens=models.daily_budget_tokens,
    )


def save_setting(home: Home, name: str, value: str) -> None:
    before = []
    if home.env_file.exists():
        before = read_config_text(home.env_file).splitlines()
    kept = [
        line
        for line in before
        if not re.match(rf"(?i)\s*(?:export\s+)?{name}\s*=", line)
    ]
    draft = home.env_file.with_suffix(".tmp")
    with open(
        draft,
        "w",
        encoding="utf-8",
        opener=lambda path, flags: os.open(path, flags, 0o600),
    ) as file:
        file.write("\n".join([*kept, f"{name}={value}"]) + "\n")
    draft.replace(home.env_file)

"""The questions of `init` about the model provider."""

from typing import TYPE_CHECKING

import typer

from governance.cli.questions import ask_setting
from governance.cli.terminal import show, warn
from governance.errors import CountersignError
from governance.registration import NO_PROVIDER, PROVIDERS

if TYPE_CHECKING:
    from governance.config.fleet import Models
    from governance.config.home import Home

_WITHOUT_A_MODEL = """\
Without a model, Countersign learns very little: only rules that you state outright ("never…", "from now on…").
In real transcripts that is fewer than one in ten of the things that people teach. It misses corrections and repeats."""


def named_provider(written: str, yes: bool) -> str:
    """The value of --provider, checked. Empty if none was given."""
    from governance.config.reading import did_you_mean

    known = [*PROVIDERS, NO_PROVIDER]
    provider = written.strip().lower()
    if provider and provider not in known:
        raise CountersignError(
            f"--provider {provider}: is not known.{did_you_mean(provider, known)}"
        )
    if yes and provider in PROVIDERS and PROVIDERS[provider].needs_model_names:
        advice = "Run `countersign init` without --yes."
        raise CountersignError(
            f"Provider {provider} needs a server and model names. {advice}"
        )
    return provider


def choose_models(home: "Home", provider: str, yes: bool) -> tuple["Models", int]:
    """Also returns how many questions that took."""
    from governance.config.fleet import Models
    from governance.config.settings import load_settings

    if yes:
        return Models(provider=provider or NO_PROVIDER), 0
    asked = 0
    if not provider:
        provider = _ask_for_provider()
        asked += 1
    models = Models(provider=provider)
    if provider == NO_PROVIDER:
        return models, asked
    if PROVIDERS[provider].needs_model_names:
        models = _ask_for_models(home, provider)
        asked += 1
    for question in PROVIDERS[provider].questions(load_settings(home)):
        ask_setting(
            home,
            question.setting,
            question.text,
            default=question.default,
            secret=question.is_secret,
        )
        asked += 1
    return models, asked


def in_place_of(before: "Models", chosen: "Models") -> "Models":
    """The names of one server's models mean nothing to another provider, so they go back to the defaults."""
    from governance.config.fleet import Models

    if before.provider in PROVIDERS and PROVIDERS[before.provider].needs_model_names:
        return Models(
            provider=chosen.provider, reflector=chosen.reflector, skeptic=chosen.skeptic
        )
    return chosen


def _ask_for_provider() -> str:
    from governance.config.reading import did_you_mean

    _show_providers()
    known = [*PROVIDERS, NO_PROVIDER]
    # Enter picks a provider only if it is ready to use, with no key to fetch.
    default = _ready_provider() or NO_PROVIDER
    while True:
        provider: str = typer.prompt("Provider", default=default).strip().lower()
        if provider in known:
            return provider
        warn(f"That is not a provider.{did_you_mean(provider, known)}")


def _ask_for_models(home: "Home", provider: str) -> "Models":
    """One answer names the model, perhaps a cheaper one that checks its lessons, and perhaps the server."""
    from governance.config.fleet import Models
    from governance.config.settings import PREFIX, check_setting, load_settings
    from governance.config.starter import save_setting

    setting = PROVIDERS[provider].server_setting
    question = "Model"
    if setting:
        usual = getattr(load_settings(home), setting.lower())
        show(
            f"The server is {usual}, unless you add another, as in: qwen3 http://localhost:11434/v1"
        )
        question = "Model, and server"
    while True:
        words = typer.prompt(question).replace(",", " ").split()
        servers = [word for word in words if "://" in word]
        names = [word for word in words if word not in servers]
        if not 1 <= len(names) <= 2 or (servers and not setting):
            warn("Name one model, or two if a cheaper one is to check the lessons.")
        elif servers and (problem := check_setting(setting, servers[0])):
            warn(f"That server {problem}")
        else:
            break
    if servers:
        save_setting(home, PREFIX + setting, servers[0])
    return Models(provider=provider, reflector=names[0], skeptic=names[-1])


def _ready_provider() -> str | None:
    return next(
        (name for name, provider in PROVIDERS.items() if provider.is_ready()), None
    )


def _recommended_provider() -> str:
    return _ready_provider() or PROVIDERS.built_in[0]


def _show_providers() -> None:
    recommended = _recommended_provider()
    show(
        "\nWhich model provider may read excerpts of your transcripts? Secrets are removed first."
    )
    show(f"  {recommended:<11} {PROVIDERS[recommended].description} (recommended)")
    for name, provider in PROVIDERS.items():
        if name != recommended:
            description = provider.description
            if not provider.is_ready():
                description += provider.not_ready_note
            show(f"  {name:<11} {description}")
    show(f"  {NO_PROVIDER:<11} no model; nothing leaves this machine")
    show(_WITHOUT_A_MODEL)


def show_how_to_choose_later() -> None:
    recommended = _recommended_provider()
    show(f"\n{_WITHOUT_A_MODEL}")
    show(
        f"To choose a provider later, run `countersign init --provider {recommended}`."
    )
    show("`countersign run reflector --since all` then rereads your history.")

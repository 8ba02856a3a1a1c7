"""Settings from the environment and from .env in the home. The environment wins."""

import io
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qs, unquote, urlsplit

from dotenv.parser import Binding, parse_stream
from pydantic import Field, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo
from pydantic_settings import (
    BaseSettings,
    DotEnvSettingsSource,
    EnvSettingsSource,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from governance.config.home import Home
from governance.config.nodes import MAIN, NodeName
from governance.config.reading import cause, did_you_mean, read_config_text
from governance.errors import ConfigError
from governance.text.redaction import register_secret

PREFIX = "COUNTERSIGN_"
# a name that starts like this was meant for Countersign, however it goes on
_PREFIX_STEM = "COUNTE"
_SHORTEST_SECRET_WORD = 16
_SCHEMES = {
    "redis_url": ("redis", "rediss", "redis+socket", "unix"),
    "database_url": ("sqlite", "postgresql", "postgresql+psycopg"),
}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, frozen=True, extra="forbid")

    telegram_token: SecretStr | None = None
    """The token of your Telegram bot. Without it, no bot runs."""
    telegram_operators: Annotated[tuple[int, ...], NoDecode] = ()
    """The Telegram user ids that may decide, separated by commas, besides those paired by a code."""
    telegram_api_url: str = "https://api.telegram.org"
    """The root URL of the Telegram Bot API server."""
    api_host: str = "127.0.0.1"
    """The address on which the HTTP API listens."""
    api_port: int | None = Field(None, ge=1, le=65535)
    """The port of the HTTP API. If unset, it is 8377, or a free port when that one is taken."""
    redis_url: str | None = Field(None, repr=False)
    """The URL of your own Redis server. If unset, `countersign up` starts one."""
    chroma_url: str | None = None
    """The URL of your own Chroma server. If unset, `countersign up` starts one."""
    database_url: str | None = Field(None, repr=False)
    """The ledger's database, such as `postgresql://…`. If unset, the ledger is a SQLite file in the home."""
    node: NodeName = MAIN
    """This machine's name in the fleet. Joining a fleet as a worker node sets it."""
    anthropic_api_key: SecretStr | None = None
    """The API key for the provider `anthropic`."""
    anthropic_base_url: str = "https://api.anthropic.com"
    """The server for the provider `anthropic`."""
    openai_api_key: SecretStr | None = None
    """The API key for the provider `openai`, if its server needs one."""
    openai_base_url: str = "https://api.openai.com/v1"
    """The server for the provider `openai`, including its `/v1`."""
    smtp_password: SecretStr | None = None
    """The password for an SMTP sender that has a `username`."""
    webhook_secret: SecretStr | None = None
    """The secret with which a webhook sender signs what it posts."""
    deadman_url: SecretStr | None = None
    """A URL that Countersign pings while every part is up, so that an outside monitor notices an outage."""
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    """The embedding model: a Hugging Face name, or a folder with `model.onnx` and `tokenizer.json`."""
    log_level: str = "INFO"
    """How much the stack logs: `DEBUG`, `INFO`, `WARNING` or `ERROR`."""

    @property
    def has_bot(self) -> bool:
        return self.telegram_token is not None and self.node == MAIN

    @field_validator("telegram_operators", mode="before")
    @classmethod
    def _split_ids(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        ids = [part for part in re.split(r"[\s,;\[\]\"']+", value) if part]
        if not all(
            part.isascii() and part.isdigit() and len(part) < 19 for part in ids
        ):
            raise ValueError(
                "should be numeric Telegram user ids, separated by commas (not @names)"
            )
        return ids

    @field_validator("telegram_token")
    @classmethod
    def _check_token(cls, value: SecretStr | None) -> SecretStr | None:
        if value and not re.fullmatch(
            r"\d+:[\w-]+", value.get_secret_value(), re.ASCII
        ):
            raise ValueError("should look like 123456:ABC…, as @BotFather gave it")
        return value

    @field_validator("anthropic_api_key", "openai_api_key")
    @classmethod
    def _check_key(cls, value: SecretStr | None) -> SecretStr | None:
        if value and not re.fullmatch(r"[!-~]+", value.get_secret_value()):
            raise ValueError(
                "holds a space or a non-ASCII character; paste the key again"
            )
        return value

    @field_validator(
        "telegram_api_url",
        "redis_url",
        "chroma_url",
        "database_url",
        "anthropic_base_url",
        "openai_base_url",
    )
    @classmethod
    def _check_url(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is None:
            return None
        schemes = _SCHEMES.get(info.field_name or "", ("http", "https"))
        try:
            parts = urlsplit(value)
            valid = parts.scheme in schemes and "://" in value and parts.port != 0
        except ValueError:
            valid = False
        if not valid or (parts.scheme.startswith("http") and not parts.hostname):
            beginnings = " or ".join(f"{scheme}://" for scheme in schemes)
            raise ValueError(f"should be a URL that starts with {beginnings}")
        # the rest of the password would pass for the host, and be shown as that
        if parts.netloc.count("@") > 1:
            raise ValueError("has an @ in its password, which a URL must spell %40")
        return value.rstrip("/")

    @field_validator("deadman_url")
    @classmethod
    def _check_deadman(cls, value: SecretStr | None) -> SecretStr | None:
        if value and not re.fullmatch(r"https?://[^\s/]+\S*", value.get_secret_value()):
            raise ValueError("should be a URL that starts with http:// or https://")
        return value

    @field_validator("log_level")
    @classmethod
    def _check_level(cls, value: str) -> str:
        levels = ("DEBUG", "INFO", "WARNING", "ERROR")
        if value.upper() not in levels:
            raise ValueError("is not a log level." + did_you_mean(value, levels))
        return value.upper()


def setting_names() -> list[str]:
    return [PREFIX + name.upper() for name in ("home", *Settings.model_fields)]


def check_setting(name: str, value: str) -> str | None:
    """What is wrong with this value for the setting of that name (without the prefix), if anything."""
    try:
        _merge(InitSettingsSource(Settings, {name.lower(): value}))
    except ValidationError as invalid:
        return cause(invalid.errors()[0])
    return None


def load_settings(home: Home) -> Settings:
    environment = _Environment(Settings)
    env_file = _EnvFile(home.env_file)
    try:
        settings = _merge(environment, env_file)
    except ValidationError as invalid:
        problems = []
        for error in invalid.errors():
            field = str(error["loc"][0])
            name = PREFIX + field.upper()
            if field in environment():
                origin = "the environment"
            else:
                origin = env_file.origins[name]
            problems.append(f"{origin}: {name}: {cause(error)}")
        raise ConfigError("\n".join(problems)) from None
    _register_secrets(settings)
    return settings


def _merge(*sources: PydanticBaseSettingsSource) -> Settings:
    """Has pydantic-settings merge and validate the sources. The first one that has a value wins."""
    return Settings(_build_sources=(sources, {}))


class _Environment(EnvSettingsSource):
    """Ignores quotes and spaces around a value, and treats a blank value as unset."""

    def prepare_field_value(
        self, field_name: str, field: FieldInfo, value: Any, value_is_complex: bool
    ) -> Any:
        return _unquote(value or "") or None


class _EnvFile(DotEnvSettingsSource):
    """Reads .env in any encoding, leaves a `$` in a password alone, and reports a wrong line by its number."""

    def __init__(self, path: Path) -> None:
        self.origins: dict[str, str] = {}
        super().__init__(Settings, env_file=path, dotenv_filtering="only_existing")

    def _read_env_file(self, file_path: Path) -> dict[str, str]:
        values = {}
        for binding in parse_stream(io.StringIO(read_config_text(file_path))):
            origin = f"{file_path}, line {_line_number(binding)}"
            if binding.error or (binding.key and binding.value is None):
                raise ConfigError(
                    f"{origin}: should read NAME=value, with any quotes closed."
                )
            name = (binding.key or "").upper()
            _refuse_misspelling(name, origin)
            if value := _unquote(binding.value or ""):
                values[name.lower()] = value
                self.origins[name] = origin
        return values


def _line_number(binding: Binding) -> int:
    """The parser counts the blank lines before an entry as part of it."""
    text = binding.original.string
    leading_space = text.removesuffix(text.lstrip())
    return binding.original.line + leading_space.count("\n")


def _refuse_misspelling(name: str, origin: str) -> None:
    """Other programs' names may be in .env, but not a name that was plainly meant as a setting."""
    known = setting_names()
    if name in known:
        return
    if name.startswith(_PREFIX_STEM):
        unprefixed = name.split("_", 1)[-1]
    elif PREFIX + name in known or name == "TELEGRAM_BOT_TOKEN":
        unprefixed = name
    else:
        return
    # Names are compared without the prefix, which would make every name look like every other.
    hint = did_you_mean(unprefixed, [setting.removeprefix(PREFIX) for setting in known])
    hint = hint.replace("mean ", f"mean {PREFIX}")
    raise ConfigError(f"{origin}: {name}: is not a setting.{hint}")


def _unquote(value: str) -> str:
    return value.strip().strip("\"'“”‘’").strip()


def _register_secrets(settings: Settings) -> None:
    for _, value in settings:
        if isinstance(value, SecretStr):
            register_secret(value.get_secret_value())
    for url in (settings.database_url, settings.redis_url, settings.chroma_url):
        for password in _passwords(url or ""):
            # A plain word, such as "countersign", would be blanked in every text. Inside a URL it is redacted anyway.
            if not password.isalpha() or len(password) >= _SHORTEST_SECRET_WORD:
                register_secret(password)


def _passwords(url: str) -> list[str]:
    parts = urlsplit(url)
    passwords = parse_qs(parts.query).get("password", [])
    if parts.password:
        passwords += [parts.password, unquote(parts.password)]
    return passwords

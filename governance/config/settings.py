"""Settings from the environment and from .env in the home. The environment wins."""

import io
import os
import re
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qs, unquote, urlsplit

from dotenv.parser import parse_stream
from pydantic import Field, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from governance.config.home import Home
from governance.config.nodes import MAIN, NodeName
from governance.config.reading import cause, did_you_mean, read_config_text
from governance.errors import ConfigError
from governance.text.redaction import register_secret

PREFIX = "COUNTERSIGN_"
_SCHEMES = {
    "redis_url": ("redis", "rediss", "redis+socket", "unix"),
    "database_url": ("sqlite", "postgresql", "postgresql+psycopg"),
}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, frozen=True, extra="forbid")

    telegram_token: SecretStr | None = None
    telegram_operators: Annotated[tuple[int, ...], NoDecode] = ()
    telegram_api_url: str = "https://api.telegram.org"
    api_host: str = "127.0.0.1"
    api_port: int | None = Field(None, ge=1, le=65535)
    redis_url: str | None = Field(None, repr=False)
    chroma_url: str | None = None
    database_url: str | None = Field(None, repr=False)
    node: NodeName = MAIN
    anthropic_api_key: SecretStr | None = None
    anthropic_base_url: str = "https://api.anthropic.com"
    openai_api_key: SecretStr | None = None
    openai_base_url: str = "https://api.openai.com/v1"
    smtp_password: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    deadman_url: SecretStr | None = None
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    log_level: str = "INFO"

    @property
    def has_bot(self) -> bool:
        return self.telegram_token is not None and self.node == MAIN

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # load_settings merges the sources itself, so that an error can say where a value came from.
        return (init_settings,)

    @field_validator("telegram_operators", mode="before")
    @classmethod
    def _split_ids(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        ids = [part for part in re.split(r"[\s,;\[\]\"']+", value) if part]
        if not all(part.isascii() and part.isdigit() and len(part) < 19 for part in ids):
            raise ValueError("should be numeric Telegram user ids, separated by commas (not @names)")
        return ids

    @field_validator("telegram_token")
    @classmethod
    def _check_token(cls, value: SecretStr | None) -> SecretStr | None:
        if value and not re.fullmatch(r"\d+:[\w-]+", value.get_secret_value(), re.ASCII):
            raise ValueError("should look like 123456:ABC…, as @BotFather gave it")
        return value

    @field_validator("anthropic_api_key", "openai_api_key")
    @classmethod
    def _check_key(cls, value: SecretStr | None) -> SecretStr | None:
        if value and not re.fullmatch(r"[!-~]+", value.get_secret_value()):
            raise ValueError("holds a space or a non-ASCII character; paste the key again")
        return value

    @field_validator(
        "telegram_api_url", "redis_url", "chroma_url", "database_url", "anthropic_base_url", "openai_base_url"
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
            raise ValueError(f"should be a URL that starts with {' or '.join(s + '://' for s in schemes)}")
        if parts.netloc.count("@") > 1:  # the rest of the password would pass for the host, and be shown as that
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
        Settings.model_validate({name.lower(): value})
    except ValidationError as invalid:
        return cause(invalid.errors()[0])
    return None


def load_settings(home: Home) -> Settings:
    found = _read_env_file(home.env_file) if home.env_file.exists() else {}
    for name in setting_names():
        if value := _unquote(os.environ.get(name, "")):
            found[name] = (value, "the environment")
    found.pop(PREFIX + "HOME", None)
    try:
        settings = Settings.model_validate(
            {name.removeprefix(PREFIX).lower(): value for name, (value, _) in found.items()}
        )
    except ValidationError as invalid:
        problems = []
        for error in invalid.errors():
            name = PREFIX + str(error["loc"][0]).upper()
            problems.append(f"{found[name][1]}: {name}: {cause(error)}")
        raise ConfigError("\n".join(problems)) from None
    for _, secret in settings:
        if isinstance(secret, SecretStr):
            register_secret(secret.get_secret_value())
    for url in filter(None, (settings.database_url, settings.redis_url, settings.chroma_url)):
        for password in _passwords(url):
            register_secret(password)
    return settings


def _passwords(url: str) -> list[str]:
    """Not a plain word, such as "countersign", which would be blanked in every text. Within a URL any is."""
    parts = urlsplit(url)
    found = (parts.password or "", unquote(parts.password or ""), *parse_qs(parts.query).get("password", ()))
    return [each for each in found if not each.isalpha() or len(each) >= 16]


def _read_env_file(path: Path) -> dict[str, tuple[str, str]]:
    found, known = {}, setting_names()
    for binding in parse_stream(io.StringIO(read_config_text(path))):
        raw = binding.original.string
        line = binding.original.line + raw[: len(raw) - len(raw.lstrip())].count("\n")
        where = f"{path}, line {line}"
        if binding.error or (binding.key and binding.value is None):
            raise ConfigError(f"{where}: should read NAME=value, with any quotes closed.")
        name = (binding.key or "").upper()
        if name in known:
            if value := _unquote(binding.value or ""):
                found[name] = (value, where)
        elif PREFIX + name in known or name == "TELEGRAM_BOT_TOKEN" or name.startswith(PREFIX[:6]):
            # Compared without the prefix, which would make every name look like every other.
            short = name.split("_", 1)[-1] if name.startswith(PREFIX[:6]) else name
            hint = did_you_mean(short, [each.removeprefix(PREFIX) for each in known])
            raise ConfigError(f"{where}: {name}: is not a setting.{hint.replace('mean ', 'mean ' + PREFIX)}")
    return found


def _unquote(value: str) -> str:
    return value.strip().strip("\"'“”‘’").strip()

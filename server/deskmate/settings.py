"""The user's settings: the environment over `settings.toml`. A workspace has no say in them."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import tomlkit
from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from deskmate.errors import UsageError

_PREFIX = "DESKMATE_"


class McpServer(BaseModel, frozen=True, extra="forbid"):
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = Field(None, pattern=r"^https?://")
    headers: dict[str, str] = {}
    allow: list[str] = []
    timeout: float = Field(30, gt=0)

    @model_validator(mode="after")
    def _one_way_to_reach_it(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either `command` or `url`")
        return self


class LanguageSettings(BaseModel, frozen=True, extra="forbid"):
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    suffixes: list[Annotated[str, Field(pattern=r"^\.\w+$")]] = []
    options: dict[str, Any] = {}
    enabled: bool = True

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (
            self.enabled
            and self.model_fields_set - {"enabled"}
            and not (self.command and self.suffixes)
        ):
            raise ValueError('it needs `command`, and `suffixes` such as [".rs"]')
        return self


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    model: str | None = None
    endpoint: str | None = None
    endpoint_timeout: float = Field(300, gt=0)
    endpoint_fields: dict[str, Any] = {}
    local_servers: list[str] = ["http://127.0.0.1:11434/v1", "http://127.0.0.1:1234/v1"]
    window: int | None = Field(None, ge=1024)
    gpu_layers: int | None = Field(None, ge=0)
    threads: int | None = Field(None, ge=1)
    idle_seconds: float = Field(600, gt=0)
    saved_prompts_gb: float = Field(4, ge=0, allow_inf_nan=False)

    profile: Literal["auto", "agent", "guided"] = "auto"
    reasoning: Literal["auto", "on", "off"] = "auto"
    reasoning_effort: Literal["low", "medium", "high"] | None = None

    max_tokens: int | None = Field(None, ge=16)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = Field(None, ge=0)
    min_p: float | None = Field(None, ge=0, le=1)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    seed: int | None = Field(None, ge=0)

    max_steps: int | None = Field(None, ge=1)
    max_seconds: float | None = Field(None, gt=0)
    context_tokens: int | None = Field(None, ge=100)

    test_seconds: float = Field(120, gt=0)
    sandbox_reads: list[Annotated[str, Field(pattern=r"^[/~]")]] = []

    memory: Literal["auto", "buffer", "window", "summary"] = "auto"
    memory_turns: int = Field(6, ge=1)
    keep_days: float | None = Field(None, gt=0)

    completion_model: str | None = None
    completion_endpoint: str | None = None

    embeddings: bool = True
    embedding_model: str | None = None

    mcp: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,30}$")], McpServer] = {}
    languages: dict[str, LanguageSettings] = {}

    @property
    def readable_in_sandbox(self) -> tuple[Path, ...]:
        return tuple(Path(folder).expanduser().resolve() for folder in self.sandbox_reads)

    @field_validator("endpoint", "completion_endpoint")
    @classmethod
    def _base_url(cls, url: str | None) -> str | None:
        if not url:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("it must look like http://localhost:11434/v1")
        if parts.username or parts.query:
            raise ValueError("it must hold no credentials: put the key in DESKMATE_API_KEY")
        path = parts.path.rstrip("/").removesuffix("/infill")
        return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"

    @field_validator("endpoint_fields")
    @classmethod
    def _not_our_own(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if taken := fields.keys() & {"model", "messages", "tools", "tool_choice", "stream"}:
            raise ValueError(f"Deskmate sets `{min(taken)}` itself")
        return fields

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def sent_to(endpoint: str) -> str:
    """What a status says in place of a device."""
    return endpoint and f"code is sent to {urlsplit(endpoint).netloc}"


def load_settings(file: Path) -> Settings:
    values = _read(file)
    names = list(Settings.model_fields)
    for name in values.keys() - set(names):
        near = difflib.get_close_matches(name.lower(), names, n=1)
        cure = f"Did you mean `{near[0]}`?" if near else f"The settings are: {', '.join(names)}."
        raise UsageError(f"{file} has an unknown setting, `{name}`. {cure}")
    _reject_misspelt_variables([*names, "home", "models", "api_key", "completion_api_key"])
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        variable = _PREFIX + str(first["loc"][0]).upper()
        place = variable if os.environ.get(variable) else f"`{name}` in {file}"
        fault = first["msg"].removeprefix("Value error, ")
        raise UsageError(f"{place} is wrong: {fault}.") from None
    except SettingsError as error:
        name = next(name for name in names if f'"{name}"' in str(error))
        raise UsageError(f"{_PREFIX}{name.upper()} is not JSON.") from None


def save_setting(file: Path, name: str, value: str | None) -> None:
    """Keeps the rest of the file, comments included. None takes the setting out."""
    if os.environ.get(variable := _PREFIX + name.upper()):
        raise UsageError(f"{variable} is set, and it overrides the settings. Unset it first.")
    _read(file)  # refuses a file that is not TOML, in our own words
    document = tomlkit.parse(file.read_text("utf-8-sig") if file.exists() else "")
    if value is None:
        document.pop(name, None)
    else:
        document[name] = value
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.resolve().with_suffix(".new")
    draft.write_text(tomlkit.dumps(document), "utf-8")
    draft.replace(file.resolve())


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise UsageError(f"{file} cannot be read as TOML: {error}.") from None


def _reject_misspelt_variables(names: list[str]) -> None:
    """Only near misses are refused: the user's own scripts may share our prefix."""
    for variable in os.environ:
        name = variable.removeprefix(_PREFIX).lower()
        if variable.startswith(_PREFIX) and name not in names:
            for near in difflib.get_close_matches(name, names, n=1, cutoff=0.8):
                raise UsageError(f"{variable} is unknown. Did you mean {_PREFIX}{near.upper()}?")

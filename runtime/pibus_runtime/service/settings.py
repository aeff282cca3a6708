"""Settings. Each field is read from the environment variable of its name in capitals."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import platformdirs
from msgspec import Meta

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]

SUPERVISED = "PIBUS_SUPERVISED"
"""In each child of a supervisor: the id of its run. It also holds the child's standard input."""

_ALIASES = {"AUTH_TOKEN": "PI_AUTH_TOKEN"}


class SettingError(Exception):
    """One line that names the setting and what is wrong with it."""


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 3000
    auth_token: str = ""
    allowed_origins: tuple[Annotated[str, Meta(pattern=r"^https?://[^/\s]+/?$")], ...] = ()
    allowed_hosts: tuple[str, ...] = ()
    pibus_url: Annotated[str, Meta(pattern=r"^https?://[^/\s#?@]+(/[^\s#?]*)?$")] | None = None
    pibus_tls_cert: str = ""
    pibus_tls_key: str = ""
    pibus_trusted_proxies: tuple[str, ...] = ()
    pibus_health_port: Annotated[int, Meta(ge=0, le=65535)] = 0
    pibus_heartbeat_ms: Annotated[int, Meta(ge=100)] = 20_000

    pi_bin: str = ""
    pi_sessions_dir: str = ""
    pibus_scan_ms: Annotated[int, Meta(ge=100)] = 10_000
    idle_timeout_ms: Count = 300_000
    max_agent_lifetime_ms: Count = 0
    max_concurrent_agents: Count = 0
    pibus_spare_agents: Count = 2
    pibus_drain_timeout_ms: Count = 20_000
    pibus_notify_urls: str = ""

    pibus_home: str = ""
    pibus_cache: str = ""
    pibus_no_install: bool = False
    pibus_cwd: str = ""
    pibus_site: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")] | None = None
    pibus_log_level: Literal["debug", "info", "warning", "error"] = "info"

    nats_url: tuple[str, ...] = ()
    nats_creds: str = ""
    nats_ca: str = ""
    nats_cert: str = ""
    nats_key: str = ""
    pibus_keep_limits: bool = False
    pibus_replicas: Annotated[int, Meta(ge=1, le=5)] = 1
    pibus_log_max_age_hours: Positive = 168
    pibus_log_max_mib: Positive = 1024
    pibus_lease_ms: Annotated[int, Meta(ge=1000)] = 15_000

    @property
    def home(self) -> Path:
        """Where this instance keeps its token, log store and index."""
        if self.pibus_home:
            return Path(self.pibus_home).expanduser().absolute()
        return platformdirs.user_data_path("pibus")


VARIABLES = frozenset(name.upper() for name in Settings.__struct_fields__) | {*_ALIASES.values()}


def load(environ: Mapping[str, str]) -> Settings:
    """An empty variable means the default."""
    values: dict[str, Any] = {}
    for field in msgspec.structs.fields(Settings):
        name = field.name.upper()
        text = (environ.get(name) or environ.get(_ALIASES.get(name, name), "")).strip()
        if not text:
            continue
        is_list = isinstance(field.default, tuple)
        given = [part.strip() for part in text.split(",") if part.strip()] if is_list else text
        try:
            values[field.name] = msgspec.convert(given, field.type, strict=False)
        except msgspec.ValidationError as error:
            raise SettingError(f"{name}={text!r} is not valid: {error}") from None
    if ("pibus_tls_cert" in values) != ("pibus_tls_key" in values):
        raise SettingError("--tls-cert (PIBUS_TLS_CERT) and --tls-key (PIBUS_TLS_KEY) go together.")
    return Settings(**values)

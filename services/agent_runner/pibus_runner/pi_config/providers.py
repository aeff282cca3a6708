"""Model providers in pi's files: keys in auth.json, which is private, endpoints in models.json."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import msgspec

from pibus_proto.api import workspace_api as api
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message
from pibus_runner.pi_config import jsonc
from pibus_runner.pi_config.pi_files import JsonFile, locked
from pibus_runtime.site.store import agent_folder

OFFERED = {
    "anthropic": "Anthropic",
    "openai": "OpenAI",
    "google": "Google Gemini",
    "openrouter": "OpenRouter",
    "deepseek": "DeepSeek",
    "ant-ling": "Ant Ling",
    "baseten": "Baseten",
    "cerebras": "Cerebras",
    "fireworks": "Fireworks",
    "groq": "Groq",
    "huggingface": "Hugging Face",
    "kimi-coding": "Kimi For Coding",
    "meta": "Meta",
    "minimax": "MiniMax",
    "minimax-cn": "MiniMax (China)",
    "mistral": "Mistral",
    "moonshotai": "Moonshot AI",
    "moonshotai-cn": "Moonshot AI (China)",
    "nvidia": "NVIDIA",
    "opencode": "OpenCode Zen",
    "opencode-go": "OpenCode Go",
    "qwen-token-plan": "Qwen Token Plan",
    "qwen-token-plan-cn": "Qwen Token Plan (China)",
    "together": "Together AI",
    "vercel-ai-gateway": "Vercel AI Gateway",
    "xai": "xAI",
    "xiaomi": "Xiaomi MiMo",
    "zai": "Z.AI",
    "zai-coding-cn": "Z.AI (China)",
}
# An endpoint of such a name would be sent that provider's credentials from the environment.
_OTHERS_OF_PI = re.compile(
    r"amazon-bedrock|azure|cloudflare-(ai-gateway|workers-ai)|github-copilot|radius|typesafe"
    r"|google-(vertex|ai-ultra)|openai-codex|(qwen|xiaomi)-token-plan-.*|llama\.cpp"
)
_NAME = re.compile(r"\w[\w.-]{0,63}")
_KEY = re.compile(r"[!-~]+")
_TRAITS = {
    "context_window": ("contextWindow", "maxTokens"),
    "images": ("input",),
    "reasoning": ("reasoning",),
}
_SECTION = "providers"
_NO_PROVIDERS = '{\n  "providers": {}\n}\n'
_PLACEHOLDER = "none"  # pi offers no model of a provider without a key


class _Model(Message):
    provider: str
    id: str
    name: str = ""


class _DeclaredModel(Message):
    id: str
    context_window: int | None = None
    max_tokens: float = 0
    input: list[str] = msgspec.field(default_factory=list)
    reasoning: bool = False


class _Declared(Message):
    base_url: str
    models: list[_DeclaredModel]


class Available(Message):
    models: list[_Model]


def listed(
    models: list[_Model], problems: list[str], subscriptions: dict[str, str] | None = None
) -> api.Providers:
    subscriptions = subscriptions or {}
    stored: dict[str, Any] = {}
    declared: dict[str, Any] = {}
    try:
        stored = JsonFile(agent_folder() / "auth.json").data
    except Refusal as refusal:
        problems.append(refusal.message)
    try:
        declared = _models().data[_SECTION]
    except Refusal as refusal:
        problems.append(refusal.message)

    def describe(name: str) -> api.Provider:
        is_subscription = _field(stored, name, "type") == "oauth"
        address = _field(declared, name, "baseUrl")
        return api.Provider(
            id=name,
            name=OFFERED.get(name) or subscriptions.get(name, name),
            credential=("subscription" if is_subscription else "key") if name in stored else None,
            base_url=_without_secrets(address) if isinstance(address, str) else None,
            declared=name in declared and not _is_pis_own(name),
            models=[model.name or model.id for model in models if model.provider == name],
            endpoint=_editable(declared, name),
        )

    names = sorted({*stored, *declared, *(model.provider for model in models)})
    return api.Providers([*map(describe, names)], OFFERED, problems, subscriptions)


def add_key(request: api.NewKey) -> None:
    name, key = request.provider, _literal(request.key)
    with _auth() as auth:
        if name not in OFFERED and name not in auth.data and name not in _models().data[_SECTION]:
            raise Refusal("not_found", "No provider of that name takes a key.", "no_provider")
        _save_key(auth, name, key)


def add_endpoint(request: api.NewEndpoint) -> None:
    name, key = request.provider.strip(), request.key.strip() and _literal(request.key)
    if not _NAME.fullmatch(name):
        raise Refusal(
            "bad_request", "A name has 1 to 64 letters, digits, dots and dashes.", "bad_name"
        )
    entry = _endpoint(request)
    with _auth() as auth:
        models = _models()
        if _is_pis_own(name):
            raise Refusal(
                "conflict",
                f"{name} is one of pi's own providers. Choose another name.",
                "name_taken",
                name,
            )
        if name in models.data[_SECTION] or name in auth.data:
            raise Refusal(
                "conflict", f"There is a provider named {name} already.", "name_taken", name
            )
        models.write(jsonc.with_member(models.text, _SECTION, name, entry))
        if key:
            _save_key(auth, name, key)


def edit_endpoint(request: api.NewEndpoint) -> None:
    """Only what differs from what was shown is written, so what was set by hand stays."""
    name, key = request.provider, request.key.strip() and _literal(request.key)
    with _auth() as auth:
        file = _models()
        if (shown := _editable(file.data[_SECTION], name)) is None:
            raise Refusal("not_found", "models.json has no endpoint of that name.", "no_provider")
        old, new, text = file.data[_SECTION][name], _endpoint(request), file.text
        kept = {model["id"]: _edited(model, shown, request) for model in old["models"]}
        models = [kept.get(model["id"], model) for model in new["models"]]
        if new["baseUrl"] != _without_secrets(old["baseUrl"]).rstrip("/"):
            text = jsonc.with_value(text, (_SECTION, name, "baseUrl"), new["baseUrl"])
        if models != old["models"]:
            text = jsonc.with_value(text, (_SECTION, name, "models"), models)
        file.write(text)
        if key:
            _save_key(auth, name, key)


def has_address(name: str, address: str) -> bool:
    return str(_field(_models().data[_SECTION], name, "baseUrl")).rstrip("/") == address


def remove(request: api.ProviderName) -> None:
    name = request.provider
    with _auth() as auth:
        models = _models()
        if name not in auth.data and name not in models.data[_SECTION]:
            raise Refusal("not_found", "pi's files have no provider of that name.", "no_provider")
        if name in auth.data:
            del auth.data[name]
            auth.save()
        # What models.json says of one of pi's own providers is a setting, and no endpoint.
        if name in models.data[_SECTION] and not _is_pis_own(name):
            models.write(jsonc.without_member(models.text, _SECTION, name))


def _save_key(auth: JsonFile, name: str, key: str) -> None:
    if _field(auth.data, name, "type") == "oauth":
        cause = f"pi is signed in to {name}. Remove that sign-in first."
        raise Refusal("conflict", cause, "provider_signed_in", name)
    earlier = auth.data[name] if isinstance(auth.data.get(name), dict) else {}
    auth.data[name] = earlier | {"type": "api_key", "key": key}
    auth.save()


def _editable(declared: dict[str, Any], name: str) -> api.Endpoint | None:
    try:
        models = msgspec.convert(declared.get(name), _Declared).models
    except msgspec.ValidationError:
        return None
    if not models or _is_pis_own(name):
        return None
    ids, first = [model.id for model in models], models[0]
    return api.Endpoint(ids, first.context_window, "image" in first.input, first.reasoning)


def _edited(model: dict[str, Any], shown: api.Endpoint, request: api.NewEndpoint) -> dict[str, Any]:
    changed = [
        field
        for trait, fields in _TRAITS.items()
        if getattr(request, trait) != getattr(shown, trait)
        for field in fields
    ]
    wanted = {field: value for field, value in _traits(request).items() if field in changed}
    edited = {field: value for field, value in model.items() if field not in changed} | wanted
    if "contextWindow" in wanted and model.get("maxTokens", math.inf) < wanted["contextWindow"]:
        edited["maxTokens"] = model["maxTokens"]
    return edited


def _is_pis_own(name: str) -> bool:
    return name in OFFERED or _OTHERS_OF_PI.fullmatch(name) is not None


@contextmanager
def _auth() -> Iterator[JsonFile]:
    """pi only reads models.json, so this lock also serves our edits of that."""
    path = agent_folder() / "auth.json"
    with locked(path.resolve()):
        yield JsonFile(path)


def _models() -> JsonFile:
    file = JsonFile(agent_folder() / "models.json", jsonc.parse, _NO_PROVIDERS)
    if not file.data:
        file.text, file.data = _NO_PROVIDERS, {_SECTION: {}}
    if not isinstance(file.data.get(_SECTION), dict):
        raise file.invalid('it has no object "providers"')
    return file


def _field(entries: dict[str, Any], name: str, field: str) -> object:
    return entry.get(field) if isinstance(entry := entries.get(name), dict) else None


def _without_secrets(address: str) -> str:
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", address)


def _literal(key: str) -> str:
    """pi runs a value that starts with `!`, and expands `$NAME`. A key is neither."""
    if not _KEY.fullmatch(key := key.strip()):
        raise Refusal(
            "bad_request", "A key has only ASCII letters, digits and signs, no spaces.", "bad_key"
        )
    return re.sub(r"^!|\$", r"$\g<0>", key)


def checked_address(typed: str) -> str:
    # Providers' pages often show the address of the one route, and pi adds that part itself.
    address = typed.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"\s", address):
        raise Refusal(
            "bad_request", "The address is not a URL that starts with http or https.", "bad_address"
        )
    if address != _without_secrets(address):
        raise Refusal(
            "bad_request", "The address cannot hold a password or a query.", "secret_in_address"
        )
    return address


def _endpoint(request: api.NewEndpoint) -> dict[str, Any]:
    address = checked_address(request.base_url)
    ids = [name for name in dict.fromkeys(map(str.strip, request.models)) if name]
    if not ids:
        raise Refusal("bad_request", "Name at least one model.", "no_models")
    models = [{"id": name, **_traits(request)} for name in ids]
    kind = {"api": "openai-completions", "apiKey": _PLACEHOLDER}
    return {"baseUrl": address, **kind, "models": models}


def _traits(request: api.NewEndpoint) -> dict[str, Any]:
    traits: dict[str, Any] = {}
    if window := request.context_window:
        traits |= {"contextWindow": window, "maxTokens": min(16_384, window // 4)}
    if request.images:
        traits["input"] = ["text", "image"]
    if request.reasoning:
        traits["reasoning"] = True
    return traits

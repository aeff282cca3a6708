"""Managing pi: its packages, resources and MCP servers, and signing it in to a provider."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from pibus_proto.api.methods import Empty, Method
from pibus_proto.api.repository_api import InFolder
from pibus_proto.api.workspace_api import PathText, ProviderId, Secret, SiteId
from pibus_proto.wire import Message

START_SECONDS = 150.0
"""For a request that starts a pi, which may first install what its settings name."""

Scope = Literal["user", "project"]
Kind = Literal["extensions", "skills", "prompts"]
ServerName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,99}$")]
JobId = Annotated[str, Meta(pattern=r"^[0-9a-f]{12}-[0-9a-f]{16}$", max_length=29)]
"""Its runner's id, and a random part."""


class Package(Message):
    source: str
    scope: Scope
    installed: bool
    version: str


class Resource(Message):
    kind: Kind
    name: str
    path: str
    scope: Scope
    enabled: bool
    description: str
    package: str
    errors: list[str]


class Resources(Message):
    cwd: str
    trusted: bool
    """If not, what the project has of its own is not listed."""
    packages: list[Package]
    resources: list[Resource]
    problems: list[str]


class ResourceSwitch(InFolder):
    kind: Kind
    path: PathText
    enabled: bool


class PackageChange(InFolder):
    action: Literal["install", "remove", "update"]
    source: PathText
    scope: Scope = "user"


class McpServer(Message):
    """Without its command or address, which may hold a secret."""

    name: str
    scope: Literal["global", "project"]
    source: str
    """The file that defines it."""
    enabled: bool
    state: str
    tools: list[str]
    override: str = ""
    """The project's file, if that switches it."""
    error: str = ""


class McpServers(Message):
    servers: list[McpServer]
    errors: list[str]


class McpChange(InFolder):
    action: Literal["add", "remove", "enable", "disable"]
    name: ServerName
    scope: Scope = "user"
    """Whose mcp.json to change."""
    target: PathText = ""
    """To add one: its URL, or its command line."""


class NewSignIn(Message):
    provider: ProviderId
    site: SiteId = None


class SignInStep(Message):
    type: str
    """`auth_url`, `device_code`, `info` or `progress`."""
    message: str = ""
    url: str = ""
    instructions: str = ""
    user_code: str = ""
    verification_uri: str = ""


class SignInOption(Message):
    id: str
    label: str


class SignInQuestion(Message):
    number: int
    type: str
    """`text`, `secret`, `manual_code` or `select`."""
    message: str
    placeholder: str = ""
    options: list[SignInOption] = field(default_factory=list)


class Job(Message):
    """Work that outlasts a request: a command of pi's, or a sign-in."""

    id: str = ""
    state: Literal["running", "done", "failed"] = "running"
    error: str = ""
    output: str = ""
    steps: list[SignInStep] = field(default_factory=list)
    question: SignInQuestion | None = None


class JobQuery(Message):
    id: JobId


class JobAnswer(JobQuery):
    number: int
    text: Secret


class ToolOffered(Message):
    name: str
    description: str
    parameters: Any
    source: str
    active: bool
    """Whether the model is told of it."""


class Instructions(Message):
    system_prompt: str
    tools: list[ToolOffered]


RESOURCES = Method("site", "resources", InFolder, Resources, "runner")
SWITCH_RESOURCE = Method("site", "switch_resource", ResourceSwitch, Empty, "runner")
CHANGE_PACKAGE = Method("site", "change_package", PackageChange, Job, "runner")
MCP_SERVERS = Method("site", "mcp_servers", InFolder, McpServers, "runner")
CHANGE_MCP = Method("site", "change_mcp", McpChange, Empty, "runner")
SIGN_IN = Method("site", "provider_sign_in", NewSignIn, Job, "runner")
JOB = Method("service", "job", JobQuery, Job, "runner")
ANSWER_JOB = Method("service", "answer_job", JobAnswer, Empty, "runner")
CANCEL_JOB = Method("service", "cancel_job", JobQuery, Empty, "runner")

"""Builds the browser client into the wheel."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PageHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        npm = shutil.which("npm")
        if npm is None:
            raise SystemExit("Building pibus's page needs npm, with Node 20.19 or newer.")
        web = Path(self.root, "services/gateway/web")
        # `npm ci` would delete a checkout's node_modules. Both follow the lock file.
        fetch = ["install", "--no-save"] if (web / "node_modules").exists() else ["ci"]
        subprocess.run([npm, *fetch, "--include=dev"], cwd=web, check=True)
        subprocess.run([npm, "run", "build"], cwd=web, check=True)

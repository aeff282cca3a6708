"""Finding Chromium. Run as a module, it installs Debian's package or says how to."""

import os
import shutil
import sys

from tests.support.tools import apt_install

_SHELL = "chromium-headless-shell"
_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_HOW = """The browser tests need Chromium. Install it, then run `make test` again:
  Debian:  sudo apt-get install chromium
  Ubuntu:  sudo snap install chromium
  Fedora:  sudo dnf install chromium
  macOS:   brew install --cask google-chrome
Or set CHROMIUM to the path of a Chromium or Chrome."""


def find_chromium(light=False):
    """`light` prefers the headless shell, which has the same engine and takes half the CPU."""
    names = [_SHELL] * light + list(_NAMES)
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else names
    return next(filter(None, map(shutil.which, names)), None)


if __name__ == "__main__":
    if not find_chromium():
        apt_install("chromium")
    if not find_chromium():
        sys.exit(_HOW)
    if not os.environ.get("CHROMIUM") and not shutil.which(_SHELL):
        apt_install(_SHELL)

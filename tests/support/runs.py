"""A run that is caught in the middle of its answer."""

import asyncio
import subprocess

from tests.support.model import Gate, Turn
from tests.support.programs import pi_command

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    "AAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
IMAGE = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
WHOLE = Turn(words=10).text
HALF = Turn(words=5).text


async def half_an_answer(tab, model):
    """Return the gate that holds the answer after `HALF`. It is the run's second request."""
    gate = Gate(at=5)
    # pi before 1.0 writes a new session's file only when a first answer is complete.
    first = Turn(tools=[("bash", {"command": "true"})])
    await tab.data("prompt", message=model.script(first, Turn(words=10, gate=gate)))
    await tab.until(lambda: tab.screen.partial_text == HALF)
    return gate


async def in_a_terminal(pibus, project, *arguments):
    await asyncio.to_thread(
        subprocess.run,
        [*pi_command(), *arguments],
        cwd=project,
        env=pibus.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )

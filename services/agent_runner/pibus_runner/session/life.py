"""A session's life cycle as it runs: the one place that holds its state."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pibus_runner.session.life_cycle import Effect, Hold, Input, Release, State, Take


class Life:
    def __init__(self, state: State, perform: Callable[[Input, list[Effect]], None]) -> None:
        """`perform` is called after each input."""
        self._now = state
        self._perform = perform
        self._changed = asyncio.Event()

    @property
    def now(self) -> State:
        return self._now

    def apply(self, event: Input) -> None:
        self._now, effects = self._now.after(event)
        self._changed.set()
        self._changed.clear()
        self._perform(event, effects)
        if due := self._now.due():
            self.apply(due)

    @contextmanager
    def holding(self, hold: Hold) -> Iterator[None]:
        self.apply(Take(hold))
        try:
            yield
        finally:
            self.apply(Release(hold))

    async def until(self, condition: Callable[[State], object]) -> None:
        while not condition(self._now):
            await self._changed.wait()

"""Query parameters, with their limits."""

from typing import Annotated

from litestar.params import QueryParameter

Short = Annotated[str, QueryParameter(max_length=255)]
Text = Annotated[str, QueryParameter(max_length=4096)]
MaybeText = Annotated[str | None, QueryParameter(max_length=4096)]
Limit = Annotated[int | None, QueryParameter(ge=1, le=1_000_000)]

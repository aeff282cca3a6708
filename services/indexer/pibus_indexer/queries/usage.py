"""Tokens and cost by day, model and project.

A fork or a copy repeats its source's entries. Every copy of a payment is recorded, and only the one
in the oldest session counts, so the sums stay right whichever of the files is deleted.
"""

from array import array
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from functools import cache
from itertools import chain
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pibus_indexer.follow.catalog import Catalog, IndexedFile
from pibus_indexer.format.payments import QUARTER_MS, WIDTH, sums
from pibus_indexer.pace import Pace
from pibus_proto.api.index_api import SessionRow, UsageQuery, UsageRow
from pibus_proto.errors import Refusal


async def rows(
    catalog: Catalog,
    sessions: list[tuple[SessionRow, IndexedFile]],
    query: UsageQuery,
    folders: Collection[str] | None,
) -> list[UsageRow]:
    """What these sessions paid, each payment once, and of that what falls to `folders`."""
    try:
        zone = ZoneInfo(query.tz)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Refusal("bad_request", f"{query.tz!r} is not a time zone.") from None

    @cache
    def day_of(quarter: int) -> str:
        return str(datetime.fromtimestamp(quarter * QUARTER_MS // 1000, zone).date())

    sessions = sorted(sessions, key=lambda each: (each[1].summary.born, each[0].file))
    owners = {indexed.generation: (rank, row) for rank, (row, indexed) in enumerate(sessions)}
    groups: dict[tuple[str, str, str, str, str], list[list[float]]] = defaultdict(list)
    pace, since, until = Pace(), query.since or "", query.until or "9"
    async for payments in catalog.payments():
        await pace.step()
        counted: dict[tuple[int, str], array[float]] = {}
        known = [each for each in payments if each[2] in owners]
        for quarter, model, generation, data, *amounts in sorted(
            known, key=lambda p: owners[p[2]][0]
        ):
            if data:
                own, earlier = array("d", data), counted.setdefault((quarter, model), array("d"))
                if (new := _without(own, earlier)) is not own:
                    amounts = sums(new)
                earlier += new
            row, day = owners[generation][1], day_of(quarter)
            if amounts[0] and since <= day <= until and (folders is None or row.cwd in folders):
                groups[day, row.cwd, model, row.project, row.site].append(amounts)
    found = []
    for (day, cwd, model, project, site), group in sorted(groups.items()):
        *counts, cost = map(sum, zip(*group, strict=True))
        n, i, o, r, w = map(int, counts)
        spend = n, i, o, r, w, i + o + r + w, round(cost, 9)
        found.append(UsageRow(*spend, site=site, day=day, cwd=cwd, project=project, model=model))
    return found


def _without(payments: "array[float]", others: "array[float]") -> "array[float]":
    if not others or set(others[::WIDTH]).isdisjoint(payments[::WIDTH]):
        return payments
    known = set(_each(others))
    return array("d", chain.from_iterable(each for each in _each(payments) if each not in known))


def _each(payments: "array[float]") -> list[tuple[float, ...]]:
    return list(zip(*[iter(payments)] * WIDTH, strict=True))

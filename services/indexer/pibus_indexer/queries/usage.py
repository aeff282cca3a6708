"""Tokens and cost by day, model and project.

A fork or a copy repeats its source's entries. Every copy of a payment is recorded, and only the one
in the oldest session counts, so the sums stay right whichever of the files is deleted.
"""

import zlib
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pibus_indexer.database import Database
from pibus_indexer.format.entries import Entry, charge_of
from pibus_proto.api.index_api import UsageQuery, UsageRow
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode

_QUARTER_MS = 900_000  # every time zone's days begin on a quarter of an hour
_NANO = 10**9  # whole numbers, so that taking a payment out leaves no remainder
_AMOUNTS = ("input", "output", "cache_read", "cache_write", "cost")
_EPOCH = date(1970, 1, 1)


def _booking(row: str, sign: int) -> str:
    """If `row` is the first of its copies, it counts in place of the second, or the reverse."""
    copies = f"payments WHERE at = {row}.at AND digest = {row}.digest"
    this = f"({row}.born, {row}.source, {row}.number)"
    return f"""
    INSERT INTO spend
    SELECT at / {_QUARTER_MS}, cwd, model, sign, {", ".join(f"sign * {a}" for a in _AMOUNTS)}
    FROM (
        SELECT *, iif((born, source, number) = {this}, {sign}, {-sign}) AS sign
        FROM {copies} ORDER BY born, source, number LIMIT 2
    ) JOIN sources ON sources.id = source
    WHERE NOT EXISTS (SELECT 1 FROM {copies} AND (born, source, number) < {this})
    ON CONFLICT (quarter, cwd, model) DO UPDATE
    SET {", ".join(f"{a} = {a} + excluded.{a}" for a in ("requests", *_AMOUNTS))};
    """


_COLUMNS = ", ".join(f"{amount} INTEGER" for amount in _AMOUNTS)
SCHEMA = f"""
CREATE TABLE payments (
    born INTEGER, source INTEGER, at INTEGER, digest INTEGER, number INTEGER, model TEXT,
    {_COLUMNS}, PRIMARY KEY (at, digest, born, source, number)
) WITHOUT ROWID;
CREATE INDEX payments_by_source ON payments (source);
CREATE TABLE spend (
    quarter INTEGER, cwd TEXT, model TEXT, requests INTEGER, {_COLUMNS},
    PRIMARY KEY (quarter, cwd, model)
) WITHOUT ROWID;
CREATE TRIGGER paid AFTER INSERT ON payments BEGIN {_booking("NEW", 1)} END;
CREATE TRIGGER unpaid BEFORE DELETE ON payments BEGIN {_booking("OLD", -1)} END
"""
INSERT = f"INSERT INTO payments VALUES ({', '.join('?' * 11)})"


class Payment(NamedTuple):
    at: int
    digest: int
    """With `at`, what all copies of it share."""
    number: int
    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int
    cost: int


def payment(entry: Entry, at: int, number: int) -> Payment | None:
    if (charge := charge_of(entry)) is None:
        return None
    cost = round(charge.cost.total * _NANO) if charge.cost else 0
    amounts = [
        *map(int, (charge.input, charge.output, charge.cache_read, charge.cache_write)),
        cost,
    ]
    if not any(amounts):
        return None
    model = ""
    if (said := entry.message) and said.role == "assistant":
        model = f"{said.provider}/{said.response_model or said.model}"
    elif entry.type == "usage":
        model = f"{entry.provider}/{entry.model}"
    return Payment(at, zlib.crc32(encode((entry.id, amounts))), number, model, *amounts)


async def rows(
    database: Database, site: str, query: UsageQuery, folders: list[str], source: int | None
) -> list[UsageRow]:
    """With `source`, all that this one session holds, copied or not, as pi counts it."""
    spend = (
        "SELECT * FROM spend WHERE :scope = '[]' OR cwd IN (SELECT value FROM json_each(:scope))"
    )
    if source is not None:
        spend = f"""
        SELECT at / {_QUARTER_MS} AS quarter, cwd, model, count(*) AS requests,
            {", ".join(f"sum({a}) AS {a}" for a in _AMOUNTS)}
        FROM payments JOIN sources ON sources.id = source WHERE source = :scope GROUP BY 1, 2, 3
        """
    scope = encode(folders).decode() if source is None else source
    active = await database.select(f"SELECT DISTINCT quarter / 96 FROM ({spend})", scope=scope)
    sums = await database.select(
        f"""
        WITH days AS MATERIALIZED (
            SELECT key AS day, json_extract(value, '$[0]') AS first,
                json_extract(value, '$[1]') AS last
            FROM json_each(:days)
        )
        SELECT day, cwd, model, sum(requests), {", ".join(f"sum({a})" for a in _AMOUNTS)}
        FROM days CROSS JOIN ({spend}) ON quarter BETWEEN first AND last
        GROUP BY 1, 2, 3 HAVING sum(requests) > 0 ORDER BY 1, 2, 3
        """,
        scope=scope,
        days=encode(_days([number for (number,) in active], query)).decode(),
    )
    return [
        UsageRow(
            n,
            i,
            o,
            r,
            w,
            i + o + r + w,
            cost / _NANO,
            site=site,
            day=day,
            cwd=at,
            project=at,
            model=by,
        )
        for day, at, by, n, i, o, r, w, cost in sums
    ]


def _days(utc_days: list[int], query: UsageQuery) -> dict[str, tuple[int, int]]:
    """The first and last quarter of each local day that can overlap one of these."""
    try:
        zone = ZoneInfo(query.tz)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Refusal("bad_request", f"{query.tz!r} is not a time zone.") from None

    def quarter(day: date) -> int:
        return int(datetime.combine(day, time(), zone).timestamp()) * 1000 // _QUARTER_MS

    days = {_EPOCH + timedelta(number + shift) for number in utc_days for shift in (-1, 0, 1)}
    return {
        str(day): (quarter(day), quarter(day + timedelta(1)) - 1)
        for day in days
        if (query.since or "") <= str(day) <= (query.until or "9")
    }

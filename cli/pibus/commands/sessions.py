"""`pibus sessions` and `pibus search`."""

import os
from datetime import datetime

import click
import msgspec

from pibus import index_client
from pibus.errors import Failure
from pibus.inert_text import inert
from pibus_proto.api import index_api as api
from pibus_runtime.site.store import resolve

_project = click.option("--cwd", metavar="DIR", help="Only this project.")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@_project
@click.option("-n", "--limit", type=click.IntRange(1), help="Only the newest.", metavar="N")
@click.option("--archived", is_flag=True, help="Also archived sessions.")
@_json
def sessions(cwd: str | None, limit: int | None, archived: bool, as_json: bool) -> None:
    """List the sessions of all projects, last updated first."""
    query = api.ListQuery(_absolute(cwd), limit, archived="include" if archived else "exclude")
    found = index_client.answer(lambda index: index_client.sessions(index, query))
    if as_json:
        click.echo(msgspec.json.encode(found))
        return
    for row in found.sessions:
        facts = f"{_when(row.updated_at)}  {row.message_count} messages  ${row.cost:.2f}"
        _heading(row.title, f"{facts}{'  pinned' * row.pinned}", row.cwd, row.file)
    if not found.sessions:
        click.echo("No sessions.", err=True)


@click.command()
@click.argument("text", nargs=-1, required=True)
@_project
@click.option("--file", metavar="FILE", help="Only this session.")
@click.option("--tools", is_flag=True, help="Also tool output and thinking.")
@click.option("--words", is_flag=True, help="The words in any order.")
@click.option("-n", "--limit", type=click.IntRange(1, api.MOST_HITS), default=50, show_default=True)
@_json
def search(
    text: tuple[str, ...],
    cwd: str | None,
    file: str | None,
    tools: bool,
    words: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Find TEXT in sessions, newest first. Put `--` before text that starts with a dash."""
    if len(typed := _text(" ".join(text))) > api.QUERY_CHARACTERS:
        raise Failure(f"The text is longer than {api.QUERY_CHARACTERS} characters.")
    query = api.SearchQuery(typed, _absolute(cwd), _absolute(file), tools, words, limit)
    found = index_client.answer(lambda index: index_client.hits(index, query), here=bool(file))
    if as_json:
        click.echo(msgspec.json.encode(found))
        return
    if not found.hits and not words and len(typed.split()) > 1:
        query.words = True
        found = index_client.answer(lambda index: index_client.hits(index, query), here=bool(file))
        if found.hits:
            click.echo("The phrase was not found. These have its words in any order.", err=True)
    for hit in found.hits:
        _heading(hit.title, f"{_when(hit.at)}  {hit.kind} {hit.entry_id}", hit.cwd, hit.file)
        parts = (click.style(inert(p), reverse=n % 2 == 1) for n, p in enumerate(hit.parts))
        click.echo(f"  {''.join(parts)}")
    if not found.hits:
        click.echo("Nothing was found.", err=True)


def _heading(title: str, facts: str, cwd: str, file: str) -> None:
    click.secho(inert(title) or "(no prompt yet)", bold=True)
    click.echo(inert(f"  {facts}  {cwd}"))
    click.secho(inert(f"  {file}"), dim=True)


def _when(at: int) -> str:
    return f"{datetime.fromtimestamp(at / 1000):%Y-%m-%d %H:%M}"


def _text(argument: str) -> str:
    return os.fsencode(argument).decode(errors="replace")


def _absolute(path: str | None) -> str | None:
    return _text(str(resolve(path))) if path else None

"""Extensions' background work: it holds the agent, and ends with it only on the record."""

import msgspec

from pibus_proto.log.fold import BACKGROUND, ENDED_WORK, FoldedLog
from pibus_proto.records import BackgroundJob, EndedWork, StateUpdate
from pibus_proto.wire import encode
from pibus_runner.pi import strays
from pibus_runner.session.log_writer import LogWriter


def jobs_in(folded: FoldedLog) -> list[BackgroundJob]:
    return msgspec.convert(folded.value(BACKGROUND) or [], list[BackgroundJob])


async def end_jobs(jobs: list[BackgroundJob]) -> None:
    await strays.end_trees({job.pid: job.tag for job in jobs if job.pid and job.tag})


async def end_with_agent(writer: LogWriter, cause: str | None) -> None:
    """Without a cause, pi has gone on to another session and taken its work along."""
    if not (jobs := jobs_in(writer.folded)):
        return
    if cause is not None:
        await end_jobs(jobs)
        writer.append(encode(StateUpdate(ENDED_WORK, EndedWork([j.label for j in jobs], cause))))
    writer.append(encode(StateUpdate(BACKGROUND, [])))

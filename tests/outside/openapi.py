"""Schemathesis on the gateway's OpenAPI document. Run by `make test-outside`."""

import asyncio
from urllib.parse import urlencode

import pytest
import schemathesis
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from tests.support.instance import Instance
from tests.support.tab import Tab

CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
_URL_BYTES = 60_000  # the HTTP parser turns away more than 64 KiB, in plain text
_NOWHERE = "http://127.0.0.1:9/"


@pytest.fixture(scope="module")
def server(tmp_path_factory, shared_model):
    """With one session. No run follows, so nothing is ever sent to a generated address."""

    async def chat(pibus):
        tab = await Tab(pibus, cwd=pibus.project).connect()
        await tab.run("hello")
        await tab.drop()
        return tab.file

    with Instance(tmp_path_factory.mktemp("pibus"), shared_model) as pibus:
        yield pibus, asyncio.run(chat(pibus))


def fuzz(operation, pibus, file):
    cases = st.one_of(*(operation.as_strategy(mode) for mode in schemathesis.GenerationMode))

    @given(cases, st.booleans())
    @settings(
        max_examples=60, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck]
    )
    def request(case, aim):
        # Half of the requests name the real session and project, to get past "not found".
        real = {"file": file, "cwd": str(pibus.project)} if aim and case.method != "DELETE" else {}
        if case.method != "GET":  # what writes stays in the throwaway folder and on this machine
            real |= {"cwd": str(pibus.project), "parent": str(pibus.project)}
            real |= dict.fromkeys(("endpoint", "baseUrl", "target"), _NOWHERE)
            real |= {"source": str(pibus.folder / "no-package")}
        for fields in (case.query, case.body):
            if isinstance(fields, dict):
                fields.update({name: value for name, value in real.items() if name in fields})
        assume(len(urlencode(case.query or {})) < _URL_BYTES)
        case.headers.pop("Authorization", None)
        case.call_and_validate(base_url=pibus.url, headers=pibus.headers, checks=CHECKS)

    request()


@pytest.mark.timeout(1800)
def test_no_request_gets_a_server_error_or_an_undocumented_answer(server, subtests):
    pibus, file = server
    document = schemathesis.openapi.from_dict(pibus.http.get("/schema/openapi.json").json())
    # Wrong tokens would lock the other requests out. tests/gateway covers that route.
    operations = [
        found.ok() for found in document.exclude(path="/api/sign-in").get_all_operations()
    ]
    assert len(operations) > 40
    for operation in operations:
        with subtests.test(operation.label):
            fuzz(operation, pibus, file)

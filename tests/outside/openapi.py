"""Schemathesis on the gateway's OpenAPI document. Run by `make test-outside`."""

import asyncio

import pytest
import schemathesis
from hypothesis import HealthCheck, settings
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


@pytest.fixture(scope="module")
def document(server):
    pibus, _ = server
    schema = schemathesis.openapi.from_dict(pibus.http.get("/schema/openapi.json").json())
    schema.config.generation.update(modes=list(schemathesis.GenerationMode))
    return schema


# Wrong tokens would lock the other requests out; tests/gateway/test_access.py covers that route.
schema = schemathesis.pytest.from_fixture("document").exclude(path="/api/sign-in")


@schema.parametrize()
@schema.given(aim=st.booleans())
@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@pytest.mark.timeout(1200)
def test_no_request_gets_a_server_error_or_an_undocumented_answer(case, aim, server):
    pibus, file = server
    # Half of the requests name the real session and project, to get past "not found".
    real = {"file": file, "cwd": str(pibus.project)} if aim and case.method != "DELETE" else {}
    if case.method != "GET":  # what writes stays in the throwaway folder and on this machine
        real |= {"cwd": str(pibus.project), "parent": str(pibus.project)}
        real |= {"endpoint": _NOWHERE, "baseUrl": _NOWHERE}
    for given in (case.query, case.body):
        if isinstance(given, dict):
            given.update({name: value for name, value in real.items() if name in given})
    case.headers.pop("Authorization", None)
    case.call_and_validate(base_url=pibus.url, headers=pibus.headers, checks=CHECKS)

"""The private server is restarted when a full disk has room again, and only then."""

from pathlib import Path

from pibus.supervise.nats_server import PrivateServer


def test_a_server_that_ran_out_of_space_is_due_for_one_restart(tmp_path):
    server = PrivateServer(Path("nats-server"), tmp_path, {})
    server.command()
    (server.store / "jetstream").mkdir()
    assert not server.needs_restart()

    server.heard("[7] [ERR] JetStream failed to store a msg: write 1.blk: no space left on device")
    assert [server.needs_restart(), server.needs_restart()] == [True, False]

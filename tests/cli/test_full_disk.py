"""The private server is restarted when a full disk has room again, and only then."""

from pathlib import Path

from pibus.supervise.nats_server import PrivateServer


def test_a_server_that_ran_out_of_space_is_due_for_one_restart(tmp_path):
    server = PrivateServer(Path("nats-server"), tmp_path, {})
    server.command()
    assert not server.has_room_again()

    server.heard("[7] [ERR] JetStream failed to store a msg: write 1.blk: no space left on device")
    assert [server.has_room_again(), server.has_room_again()] == [True, False]

from pibus.supervise.nats_server import PrivateServer
from pibus.supervise.ports import gateway_port


def test_the_bus_leaves_the_gateways_port_alone_even_if_it_had_it_last(tmp_path, monkeypatch):
    port = PrivateServer(tmp_path / "nats-server", tmp_path, {}).port
    monkeypatch.setattr("pibus.supervise.ports._given", set())  # as in the next supervisor
    assert gateway_port("127.0.0.1", port) == port
    assert PrivateServer(tmp_path / "nats-server", tmp_path, {}).port != port

from services.gateway.web.scripts.generate_types import TARGET, generate


def test_the_clients_types_are_those_of_the_server():
    assert TARGET.read_text(encoding="utf-8") == generate(), "Run `make types`."

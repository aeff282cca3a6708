"""The files of the private NATS server, for what its API cannot do: mending and overwriting."""

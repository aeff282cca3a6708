"""Running the bus and the services together on one machine."""

"""Being a service: settings, start and stop, health and metrics."""

"""pi's own configuration: providers, keys and trust."""

"""Which sessions this runner owns, and the limits on their agents."""

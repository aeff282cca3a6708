"""Finding the site and the runner that a request is for."""

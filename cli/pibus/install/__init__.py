"""Finding and installing the programs that pibus runs."""

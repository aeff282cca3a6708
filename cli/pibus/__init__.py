"""The `pibus` command, its supervisor and first-run set-up."""

"""One module for each group of commands. `pibus.main` lists them."""

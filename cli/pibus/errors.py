"""The failure that the command line reports without a traceback."""


class Failure(Exception):
    """One line that says what is wrong and, where there is one, what to do about it."""

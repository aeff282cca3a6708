"""Messages, subjects, the fold and pi's session format. No I/O."""

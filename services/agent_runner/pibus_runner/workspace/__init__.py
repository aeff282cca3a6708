"""What the runner serves besides sessions: projects' files, pi's configuration, notifications."""

"""The runner: owns pi processes and publishes their events."""

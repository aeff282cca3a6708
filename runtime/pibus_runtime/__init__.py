"""What every service needs: settings, logging, the bus, the log and leases."""

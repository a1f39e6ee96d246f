"""What every companion is made of: its protocols and records, distributions, and default settings."""

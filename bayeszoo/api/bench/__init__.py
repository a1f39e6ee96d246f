"""The test bench for samplers."""

"""Draws from other samplers."""

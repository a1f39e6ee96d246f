"""Modes, and the loop around an iterative algorithm."""

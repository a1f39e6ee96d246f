"""Typed variables, learnt from one table and kept for new rows."""

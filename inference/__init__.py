"""Engines, the judge, and the run that holds their results."""

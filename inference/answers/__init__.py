"""Answers from a finished run: functions of the parameters, effects, and its draws for ArviZ."""

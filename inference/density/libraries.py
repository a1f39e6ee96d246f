"""Imports the large libraries, which is most of the work of a small fit."""

import gc
import importlib
import sys


def load(*names: str) -> None:
    """With the garbage collector held off, since it would scan a million new objects and free none."""
    if all(name in sys.modules for name in names):
        return
    collecting = gc.isenabled()
    gc.disable()
    try:
        for name in names:
            importlib.import_module(name)
    finally:
        if gc.get_freeze_count() < 1000:  # or the user has frozen some too, and they must stay so
            gc.freeze()  # by way of which all pass to the oldest generation, unscanned
            gc.unfreeze()
        if collecting:
            gc.enable()

"""Our plugin, which runs inside Hermes's own Python.

These modules import each other relatively, and nothing else of Countersign's. `loader.py` is copied into Hermes's
home, and imports the rest from here, so that an upgrade needs no new `connect`.
"""

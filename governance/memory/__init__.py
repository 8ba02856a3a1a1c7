"""Memories live in the ledger. Chroma holds a copy of the live ones, which can be rebuilt at any time."""

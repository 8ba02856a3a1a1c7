"""Adds, renames, moves and removes agents, and notices a change that was made by hand."""

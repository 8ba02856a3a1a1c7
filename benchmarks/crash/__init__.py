"""The crash drill: faults at random, under steady lessons, drafts and payments."""

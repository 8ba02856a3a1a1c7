"""A fleet's year on a fake clock, through the real jobs, ledger, git, Chroma and embedder."""

"""Safe writes to agents' files, each a commit in Countersign's own git history."""

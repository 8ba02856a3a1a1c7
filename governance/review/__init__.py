"""Proposals: what awaits the operator, who may decide, and what each has been shown."""

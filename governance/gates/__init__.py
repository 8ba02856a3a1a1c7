"""Drafts and payments: held until the operator decides, then released once."""

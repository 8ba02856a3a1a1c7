"""Celery: the workers, and the scheduler that feeds them from the ledger."""

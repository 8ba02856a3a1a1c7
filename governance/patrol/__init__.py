"""Watches sessions, files, the machine and gateways; opens incidents, and recovers where it is allowed to."""

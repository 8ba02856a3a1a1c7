"""Ties a host to the gates: installs hooks, keeps their local copy of the policy, and wakes the agent."""

"""What goes into an agent's context: briefings, tasks, mandates, roll-ups, scoped output and dreams."""

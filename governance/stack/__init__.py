"""The running system: its processes, where they listen, and whether they are well."""

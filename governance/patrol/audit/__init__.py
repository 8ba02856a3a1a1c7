"""A first look at the agents on this machine. It only reads, and needs no home, key or running stack."""

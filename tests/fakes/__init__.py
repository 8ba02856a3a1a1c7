"""Strict stand-ins, on loopback, for the only two things that tests do not run for real."""

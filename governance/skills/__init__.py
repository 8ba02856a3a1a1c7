"""Skills from repeated work: found by code, drafted by a model, checked, and installed on approval."""

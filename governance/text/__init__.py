"""Pure functions on text: normalising, redacting, recognising our own output."""

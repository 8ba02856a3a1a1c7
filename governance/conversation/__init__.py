"""Phrases to intents, and the text of cards and replies, for the phone and the terminal alike."""

"""From transcripts to rules: passages, reflector, evidence check, skeptic, rulebook."""

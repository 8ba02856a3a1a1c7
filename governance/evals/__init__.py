"""Whether it helps: the scorecard, trials with and without a rule, memory evals, and each rule's track record."""

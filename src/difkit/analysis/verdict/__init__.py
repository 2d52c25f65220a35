"""The verdict on each item: its model, and the rule that classes it."""

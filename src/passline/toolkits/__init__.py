"""Each named scoring behaviour."""

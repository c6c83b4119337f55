"""The parts of a reconciliation: scoring a side, lining two up, and saying what differs."""

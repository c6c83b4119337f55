"""Questions asked before and after a test, of plans, outcomes and results."""

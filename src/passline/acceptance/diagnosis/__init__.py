"""Why each miss and each false positive came about."""

"""What every layer may use: errors, array types, compiled kernels, progress and digests."""

"""What is worked out on each shard of whole frames, and how the shards' answers become the whole set's."""

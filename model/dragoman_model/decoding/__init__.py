"""What every backend shares: its interface, the block pool of the cache, and the rules of beam search."""

"""What a host pays: overlapped chains, the cost of a call, and the size of the arena."""

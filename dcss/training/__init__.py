"""The network, and the loop, stages and losses that train it."""

"""Batches, optimisers, checkpoints and the loop that runs them."""

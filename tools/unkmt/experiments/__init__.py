"""Describing an experiment, running it, and judging its result."""

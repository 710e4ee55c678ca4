"""Simulated studies: a population, a pool of couples, and the summaries of samples from it."""

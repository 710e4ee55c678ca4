"""The log posterior of every matching model and its gradient, compiled once."""

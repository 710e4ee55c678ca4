"""Simulators of pairs, choice logs and mating markets."""

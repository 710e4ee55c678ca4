"""Checked, immutable inputs, and the one table reader."""

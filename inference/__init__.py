"""How models are estimated; results and their files."""

"""What results mean: checks, comparisons, plots and the report."""

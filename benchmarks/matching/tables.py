"""The studies' output."""


def markdown(title, rows):
    """Print dicts as a table, row by row as they come."""
    print(f"\n{title}\n")
    for index, row in enumerate(rows):
        if not index:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        cells = (
            f"{value:.3g}" if isinstance(value, float) else str(value) for value in row.values()
        )
        print(f"| {' | '.join(cells)} |", flush=True)

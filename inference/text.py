"""Numbers and tables for reading."""

import pandas as pd


def number(value: float) -> str:
    """A number for reading: four significant digits, or one decimal place if that shows more."""
    if 1000 <= abs(value) < 1e9:
        return f"{value:.1f}".removesuffix(".0")
    return f"{value + 0:.4g}"


def as_text(table: pd.DataFrame) -> str:
    """A table for a terminal. Long remarks go below it, so that its lines do not wrap."""
    remarks = [name for name in ("note", "advice") if name in table.columns]
    lines = [table.drop(columns=remarks).to_string(float_format=number, max_rows=80)]
    for name in remarks:
        for remark, rows in table.groupby(name, sort=False):
            if remark:
                labels = list(map(str, rows.index))
                shown = labels if len(labels) <= 6 else [*labels[:5], f"{len(labels) - 5} more"]
                lines.append(f"* {', '.join(shown)}: {remark}")
    return "\n".join(lines)


def left_out(dropped: pd.DataFrame) -> str:
    """The end of a title, where rows were left out."""
    count = len(dropped)
    return f" ({count:,} {'row' if count == 1 else 'rows'} left out: see .dropped)" if count else ""

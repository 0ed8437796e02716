"""Decides whether two programs gave the same answer."""

import filecmp
from pathlib import Path

import polars as pl


def table(path: Path) -> pl.DataFrame:
    lines = pl.read_lines(path)["line"]
    # `uniq -c` puts the count first.
    lines = lines.str.replace(r"^ +(\d+) (.*)", "${2}\t${1}")
    width = lines.str.count_matches("\t", literal=True).cast(pl.Int64).max()
    assert isinstance(width, int), f"{path} is empty"
    return lines.str.split_exact("\t", width).struct.unnest()


def same_column(ours: pl.Series, theirs: pl.Series, tolerance: float) -> bool:
    """Peers compute in floating point and print 12 as 12.0, so their numbers need only be close."""
    if ours.equals(theirs):
        return True
    # Of the spread of one value we print nothing, and they print NaN or their NULL.
    theirs = theirs.replace(["nan", "NaN", "\\N", "(error)"], "")
    numbers = [column.cast(pl.Float64, strict=False) for column in (ours, theirs)]
    close = numbers[0].is_close(numbers[1], rel_tol=tolerance, abs_tol=tolerance).fill_null(False)
    return bool(((ours == theirs).fill_null(False) | close).all())


def agrees(ours: Path, theirs: Path, has_ties: bool, tolerance: float) -> bool:
    if filecmp.cmp(ours, theirs, shallow=False):
        return True
    left, right = table(ours), table(theirs)
    if left.shape != right.shape or not left[:, 0].equals(right[:, 0]):
        return False
    if has_ties:
        return left.sort(pl.all()).equals(right.sort(pl.all()))
    return all(same_column(*pair, tolerance) for pair in zip(left, right, strict=True))

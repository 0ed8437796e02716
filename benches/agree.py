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


def keys_and_lines(path: Path) -> tuple[int, ...]:
    """A checksum of the keys in their order, and one of the lines in any order."""
    lines = pl.scan_lines(path).with_row_index()
    key = pl.col("line").str.splitn("\t", 2).struct[0]
    sums = lines.select(pl.struct("index", key).hash().sum(), pl.col("line").hash().sum())
    return sums.collect(engine="streaming").row(0)


def agrees(ours: Path, theirs: Path, has_ties: bool, tolerance: float) -> bool:
    if filecmp.cmp(ours, theirs, shallow=False):
        return True
    if has_ties:
        return keys_and_lines(ours) == keys_and_lines(theirs)
    left, right = table(ours), table(theirs)
    if left.shape != right.shape or not left[:, 0].equals(right[:, 0]):
        return False
    return all(same_column(*pair, tolerance) for pair in zip(left, right, strict=True))

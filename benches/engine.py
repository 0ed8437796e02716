"""Runs one query in ClickHouse, DuckDB or Polars, and prints its seconds without the start-up.

Usage: engine.py ENGINE QUERY OUTPUT
"""

import sys
import time
from collections.abc import Callable


def clickhouse(query: str, output: str) -> Callable[[], object]:
    from chdb import session

    connection = session.Session()
    connection.query("SELECT 1")
    return lambda: connection.query(f"{query} INTO OUTFILE '{output}' TRUNCATE FORMAT TSVRaw")


def duckdb(query: str, output: str) -> Callable[[], object]:
    from duckdb import connect

    connection = connect()
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    options = "DELIMITER '\t', HEADER false, QUOTE '', ESCAPE ''"
    return lambda: connection.execute(f"COPY ({query}) TO '{output}' ({options})")


def polars(query: str, output: str) -> Callable[[], object]:
    import polars as pl

    def scan(path: str, separator: str, **columns: pl.DataType) -> pl.LazyFrame:
        return pl.scan_csv(
            path, separator=separator, has_header=False, schema=columns, quote_char=None
        )

    frame = eval(query, {"pl": pl, "c": pl.col, "scan": scan})
    return lambda: frame.sink_csv(output, separator="\t", include_header=False, quote_style="never")


def main() -> None:
    engine, query, output = sys.argv[1:]
    run = {"ClickHouse": clickhouse, "DuckDB": duckdb, "Polars": polars}[engine](query, output)
    started = time.perf_counter()
    run()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main()

"""The same few jobs on other shapes of data, under other budgets, and with other flags."""

from dataclasses import replace

from features import small
from workloads import (
    CLICKHOUSE_LINES,
    DUCKDB_LINES,
    GNU_SORT,
    HOST_ENGINES,
    MB,
    POLARS_LINES,
    PRINT_ALL,
    SORT,
    TAB,
    Workload,
    awk,
    clickhouse,
    duckdb,
    grouped,
)

SUM = grouped("Int64", "sum(v)", "sum(v)", "c('v').sum()")
AWK_SUM = {"mawk": awk("{ n[$1] += $2 } " + PRINT_ALL, "FS='\\t' @")}


def summed(name: str, data: str, peers: dict[str, str] = SUM) -> Workload:
    ways = {"mr-reduce": "mr-reduce sum @", "from a pipe": "cat @ | mr-reduce sum"}
    return Workload(f"sum-{name}", data, ways, peers | AWK_SUM)


def ordered(name: str, data: str) -> Workload:
    return replace(SORT, name=f"sort-{name}", data=data, target=2.0)


def in_directory(name: str, data: str, pattern: str) -> Workload:
    peers = {label: peer.replace("@", f"@/{pattern}") for label, peer in HOST_ENGINES.items()}
    return Workload(name, data, {"mr-run": "mr-run -e '$1' --reduce count @"}, peers)


def on_lines(name: str, options: str, key: dict[str, str], test: dict[str, str]) -> Workload:
    """Counts by a key the lines of the access log that pass a test."""
    sql = "SELECT {} k, count(*) FROM {} WHERE {} GROUP BY k ORDER BY k"
    peers = {
        "ClickHouse": sql.format(key["ClickHouse"], CLICKHOUSE_LINES, test["ClickHouse"]),
        "DuckDB": sql.format(key["DuckDB"], DUCKDB_LINES, test["DuckDB"]),
        "Polars": f"{POLARS_LINES}.filter({test['Polars']}).group_by(k={key['Polars']})"
        ".len().sort('k')",
    }
    return Workload(name, "access.log", {"mr-run": f"mr-run {options} --reduce count @"}, peers)


def by_regex(name: str, regex: str) -> Workload:
    key = {
        "ClickHouse": f"extract(line, $${regex}$$)",
        "DuckDB": f"regexp_extract(line, '{regex}', 1)",
        "Polars": f"c('line').str.extract(r'{regex}')",
    }
    test = {"ClickHouse": "k != ''", "DuckDB": "k != ''", "Polars": "pl.lit(True)"}
    workload = on_lines(name, f"-r '{regex}'", key, test)
    polars = workload.peers["Polars"].replace(".sort(", ".drop_nulls().sort(")
    return replace(workload, peers=workload.peers | {"Polars": polars})


def field(number: int) -> dict[str, str]:
    return {
        "ClickHouse": f"splitByChar(' ', line)[{number}]",
        "DuckDB": f"split_part(line, ' ', {number})",
        "Polars": f"c('line').str.splitn(' ', {number + 1}).struct[{number - 1}]",
    }


def within(budget: str, workload: Workload, peer: str) -> Workload:
    """The engines cannot run in so little, so the peer is built on GNU sort."""
    label, command = next(iter(workload.ours.items()))
    return replace(
        workload,
        name=f"{workload.name}-{budget}",
        ours={label: f"{command} -S {budget}"},
        peers={"GNU sort": f"{GNU_SORT} -S {budget} @{peer}"},
    )


def large(workload: Workload) -> Workload:
    """The shell's tools are the ones to beat only on a small input."""
    slow = {"mawk", "GNU sort"} if "Polars" in workload.peers else set()
    peers = {label: peer for label, peer in workload.peers.items() if label not in slow}
    return replace(workload, peers=peers)


def mean_of_sums(table: str) -> str:
    return f"SELECT k, sum(s) / sum(n) FROM {table} GROUP BY k ORDER BY k".replace("@", "@/sums")


THREE_KEYS = "SELECT a, b, c, sum(v) FROM {} GROUP BY a, b, c ORDER BY a, b, c"
TOP = " ORDER BY 2 DESC, k LIMIT 10"
MANY = summed("many", "many-keys.tsv")
STREAMING_SUM = " | datamash -g 1 sum 2"
CRLF_SETTING = " SETTINGS input_format_tsv_crlf_end_of_line = 1"

LARGE = [
    summed("long-keys", "long-keys.tsv"),
    summed("non-ascii", "non-ascii.tsv"),
    Workload(
        "sum-three-fields",
        "three-keys.tsv",
        {"mr-reduce": "mr-reduce -K 3 sum @"},
        {
            "ClickHouse": THREE_KEYS.format(clickhouse("a String, b String, c String, v Int64")),
            "DuckDB": THREE_KEYS.format(duckdb("a: TEXT, b: TEXT, c: TEXT, v: BIGINT")),
            "Polars": "scan('@', '\\t', a=pl.String, b=pl.String, d=pl.String, v=pl.Int64)"
            ".group_by('a', 'b', 'd').agg(c('v').sum()).sort('a', 'b', 'd')",
        },
    ),
    summed("all-equal", "one-key.tsv"),
    summed("all-distinct", "distinct-keys.tsv"),
    summed("sorted", "many-keys.tsv.sorted"),
    summed("reversed", "many-keys.tsv.reversed"),
    summed("hot-key", "hot-key.tsv"),
    summed("crlf", "non-ascii.tsv.crlf", SUM | {"ClickHouse": SUM["ClickHouse"] + CRLF_SETTING}),
    summed("short-lines", "short-lines.tsv"),
    ordered("long-keys", "long-keys.tsv"),
    ordered("all-equal", "one-key.tsv"),
    ordered("sorted", "random.tsv.sorted"),
    ordered("reversed", "random.tsv.reversed"),
    ordered("hot-key", "hot-key.tsv"),
    ordered("long-lines", "long-lines.tsv"),
    by_regex("regex-literal", r'"POST (\S+)'),
    by_regex("regex-no-literal", r"\s(\d{3})\s\d"),
    on_lines(
        "filter",
        "-w '$9 == \"404\"' -e '$7'",
        field(7),
        {label: f"{status} == '404'" for label, status in field(9).items()},
    ),
    Workload(
        "top",
        "many-keys.tsv",
        {"mr-reduce": "mr-reduce sum --top 10 @"},
        {label: SUM[label].replace(" ORDER BY k", TOP) for label in ("ClickHouse", "DuckDB")}
        | {
            "Polars": SUM["Polars"].rpartition(".sort")[0]
            + ".sort('v', 'k', descending=[True, False]).head(10)"
        },
    ),
    Workload(
        "sort-top",
        "random.tsv",
        {"mr-sort": "mr-sort --top 10 @"},
        {label: SORT.peers[label] + " LIMIT 10" for label in ("ClickHouse", "DuckDB")}
        | {"Polars": SORT.peers["Polars"] + ".head(10)"},
    ),
    Workload(
        "one-group-distinct",
        "many-keys.tsv",
        {"mr-reduce": "mr-reduce -K 0 distinct @"},
        {
            "ClickHouse": f"SELECT uniqExact(k) FROM {clickhouse('k String, v Int64')}",
            "DuckDB": f"SELECT count(DISTINCT k) FROM {duckdb('k: TEXT, v: BIGINT')}",
            "Polars": "scan('@', '\\t', k=pl.String, v=pl.Int64).select(c('k').n_unique())",
        },
    ),
    Workload(
        "sort-merge",
        "random.tsv.sorted",
        {"mr-sort": "mr-sort -m @ @"},
        {"GNU sort": f"sort -m -s -t {TAB} -k 1,1 @ @"},
        size=200 * MB,
    ),
]

ONLY_LARGE = [
    in_directory("10000-files", "access.log.10000", "*"),
    in_directory("hosts-16-zst", "access.log.16-zst", "*.zst"),
    *(within(budget, MANY, STREAMING_SUM) for budget in ("16M", "64M")),
    within("16M", SORT, ""),
    replace(within("64M", MANY, STREAMING_SUM), name="sum-many-64M-4gb", size=4000 * MB),
    replace(within("16M", SORT, ""), name="sort-16M-4gb", size=4000 * MB),
    Workload(
        "partitions",
        "many-keys.tsv",
        {"mr-reduce": "mr-reduce sum -R 8 --output-dir parts @"},
        SUM,
        setup="rm -rf parts",
        collect="mr-sort -m parts",
    ),
    Workload(
        "partials",
        "many-keys.tsv.days",
        {"mr-reduce": "mr-reduce mean @/partials"},
        {
            "ClickHouse": mean_of_sums(clickhouse("k String, s Int64, n Int64")),
            "DuckDB": mean_of_sums(duckdb("k: TEXT, s: BIGINT, n: BIGINT")),
            "Polars": "scan('@/sums', '\\t', k=pl.String, s=pl.Int64, n=pl.Int64)"
            ".group_by('k').agg(c('s').sum() / c('n').sum()).sort('k')",
        },
    ),
]

SHAPES = [*map(large, LARGE), *ONLY_LARGE, *map(small, LARGE)]

"""A workload for each source and op beyond the core ones, on a large input and on a small one."""

from dataclasses import replace

from workloads import (
    CLICKHOUSE_LINES,
    DUCKDB_LINES,
    GNU_SORT,
    POLARS_LINES,
    PRINT_ALL,
    TAB,
    Workload,
    awk,
    clickhouse,
    duckdb,
    grouped,
    mapped,
)

BY_KEY = "GROUP BY k ORDER BY k"
MILLER_SUM = "--otsv --headerless-tsv-output stats1 -a sum -f {} -g {} then sort -f {} @"


def source(options: str, ops: str) -> dict[str, str]:
    return {label: way for label, way in mapped(options, ops).items() if label != "five stages"}


def op(name: str, data: str, ops: str, peers: dict[str, str], tolerance: float = 1e-11) -> Workload:
    return Workload(name, data, {"mr-reduce": f"mr-reduce {ops} @"}, peers, tolerance=tolerance)


CSV_COLUMNS = "ts String, level String, k String, status Int32, v Int64, msg String"
SOURCES = [
    Workload(
        "json",
        "requests.jsonl",
        source("--json -e '$status, $ms'", "sum"),
        {
            "ClickHouse": "SELECT status k, sum(ms)"
            f" FROM {clickhouse('status Int32, ms Int64', 'JSONEachRow')} {BY_KEY}",
            "DuckDB": "SELECT status k, sum(ms) FROM read_ndjson('@',"
            f" columns={{status: 'INT', ms: 'BIGINT'}}) {BY_KEY}",
            "Polars": "pl.scan_ndjson('@', schema={'status': pl.Int32, 'ms': pl.Int64})"
            ".group_by('status').agg(c('ms').sum()).sort('status')",
            "Miller": "mlr --ijsonl " + MILLER_SUM.format("ms", "status", "status"),
        },
    ),
    Workload(
        "csv",
        "requests.csv",
        source("--csv --no-header -e '$3, $5'", "sum"),
        {
            "ClickHouse": f"SELECT k, sum(v) FROM {clickhouse(CSV_COLUMNS, 'CSV')} {BY_KEY}",
            "DuckDB": f"SELECT column2 k, sum(column4) FROM read_csv('@', header=false) {BY_KEY}",
            "Polars": "pl.scan_csv('@', has_header=False, new_columns=list('abkcvd'))"
            ".group_by('k').agg(c('v').sum()).sort('k')",
            "Miller": "mlr --icsv --implicit-csv-header " + MILLER_SUM.format(5, 3, 3),
        },
    ),
    Workload(
        "logfmt",
        "requests.logfmt",
        source("--logfmt -e '$path, $ms'", "sum"),
        {
            "ClickHouse": "SELECT extract(line, ' path=([^ ]*)') k,"
            f" sum(toInt64(extract(line, ' ms=([^ ]*)'))) FROM {CLICKHOUSE_LINES} {BY_KEY}",
            "DuckDB": "SELECT regexp_extract(line, ' path=([^ ]*)', 1) k,"
            f" sum(regexp_extract(line, ' ms=([^ ]*)', 1)::BIGINT) FROM {DUCKDB_LINES} {BY_KEY}",
            "Polars": f"{POLARS_LINES}.group_by(k=c('line').str.extract(' path=([^ ]*)'))"
            ".agg(c('line').str.extract(' ms=([^ ]*)').cast(pl.Int64).sum()).sort('k')",
            "mawk": awk("{ n[substr($3, 6)] += substr($5, 4) } " + PRINT_ALL),
        },
    ),
    Workload(
        "access-log",
        "access.log",
        source("--access-log -e '$path, $bytes'", "sum"),
        {
            "ClickHouse": "SELECT (splitByChar(' ', line, 10) AS f)[7] k, sum(toInt64(f[10]))"
            f" FROM {CLICKHOUSE_LINES} {BY_KEY}",
            "DuckDB": "SELECT split_part(column5, ' ', 2) k, sum(column7)"
            f" FROM read_csv('@', delim=' ', header=false) {BY_KEY}",
            "Polars": f"{POLARS_LINES}.select(c('line').str.splitn(' ', 11)).unnest('line')"
            ".group_by(k='field_6').agg(c('field_9').cast(pl.Int64).sum()).sort('k')",
            "mawk": awk(
                '{ n[$7] += $10 } END { for (k in n) printf "%s\\t%.0f\\n", k, n[k] }',
            ),
        },
    ),
    Workload(
        "buckets",
        "access.log",
        source("--access-log -e 'bucket($time, \"5m\")'", "count"),
        {
            "ClickHouse": "SELECT formatDateTime(t, '%FT%TZ') k, n FROM (SELECT"
            " toStartOfFiveMinutes(parseDateTime(substring(line, position(line, '[') + 1, 26),"
            f" '%d/%b/%Y:%H:%i:%S %z', 'UTC')) t, count() n FROM {CLICKHOUSE_LINES} GROUP BY t)"
            " ORDER BY k",
            "Polars": f"{POLARS_LINES}.group_by(k=c('line').str.splitn('[', 2).struct[1]"
            ".str.head(26).str.to_datetime('%d/%b/%Y:%H:%M:%S %z').dt.truncate('5m')).len()"
            ".with_columns(c('k').dt.strftime('%FT%TZ')).sort('k')",
        },
    ),
    Workload(
        "syslog",
        "syslog.log",
        source("--syslog -e '$app'", "count"),
        {
            "ClickHouse": "SELECT splitByChar('[', splitByChar(' ', line, 6)[6])[1] k, count()"
            f" FROM {CLICKHOUSE_LINES} {BY_KEY}",
            "DuckDB": "SELECT split_part(split_part(line, '[', 1), ' ', 6) k, count(*)"
            f" FROM {DUCKDB_LINES} {BY_KEY}",
            "Polars": f"{POLARS_LINES}.group_by(k=c('line').str.splitn('[', 2).struct[0]"
            ".str.splitn(' ', 6).struct[5]).len().sort('k')",
            "mawk": awk('{ n[substr($5, 1, index($5, "[") - 1)]++ } ' + PRINT_ALL),
        },
    ),
]


def datamash(ops: str) -> dict[str, str]:
    return {"datamash": f"datamash --format %.15g -s -g 1 {ops} < @"}


def only(peers: dict[str, str], *labels: str) -> dict[str, str]:
    return {label: peers[label] for label in labels}


COUNTED = "(SELECT k, v, count(*) n FROM {} GROUP BY k, v)"
PERCENTILE = grouped(
    "Float64",
    "quantile_cont(v, 0.99)",
    "quantileExactInclusive(0.99)(v)",
    "c('v').quantile(0.99, 'linear')",
)
OPS = [
    op(
        "mean-var-stdev",
        "measurements.tsv",
        "mean,var,stdev",
        grouped(
            "Float64",
            "avg(v), var_samp(v), stddev_samp(v)",
            "avg(v), varSamp(v), stddevSamp(v)",
            "a=c('v').mean(), b=c('v').var(), d=c('v').std()",
        )
        | datamash("mean 2 svar 2 sstdev 2"),
        1e-9,
    ),
    op("p99", "measurements.tsv", "p99", PERCENTILE | datamash("perc:99 2")),
    op(
        "approx-p99",
        "measurements.tsv",
        "approx-p99",
        # Only the large input gets ClickHouse's sketch, which does not interpolate.
        PERCENTILE | datamash("perc:99 2"),
        0.02,
    ),
    op(
        "distinct",
        "visits.tsv",
        "distinct",
        grouped("String", "count(DISTINCT v)", "uniqExact(v)", "c('v').n_unique()")
        | datamash("countunique 2"),
    ),
    op(
        "approx-distinct",
        "visits.tsv",
        "approx-distinct",
        # The tolerance is what Polars needs. DuckDB's estimate is off by more.
        only(grouped("String", "", "uniq(v)", "c('v').approx_n_unique()"), "ClickHouse", "Polars")
        | datamash("countunique 2"),
        0.2,
    ),
    op(
        "mode",
        "visits.tsv",
        "mode",
        {
            "ClickHouse": "SELECT k, argMin(v, (-n, v))"
            f" FROM {COUNTED.format(clickhouse('k String, v String'))} {BY_KEY}",
            "DuckDB": "SELECT k, arg_min(v, (-n, v))"
            f" FROM {COUNTED.format(duckdb('k: TEXT, v: TEXT'))} {BY_KEY}",
        }
        | only(grouped("String", "", "", "c('v').mode().min()"), "Polars"),
    ),
    # ClickHouse and DuckDB keep no order among their threads.
    op(
        "first-last",
        "visits.tsv",
        "first,last",
        only(grouped("String", "", "", "a=c('v').first(), b=c('v').last()"), "Polars")
        | datamash("first 2 last 2"),
    ),
    op(
        "list",
        "visits.tsv",
        "list",
        only(grouped("String", "", "", "c('v').str.join(',')"), "Polars") | datamash("collapse 2"),
    ),
    op(
        "set",
        "visits.tsv",
        "set",
        grouped(
            "String",
            "array_to_string(list_sort(list(DISTINCT v)), ',')",
            "arrayStringConcat(arraySort(groupUniqArray(v)), ',')",
            "c('v').unique().sort().str.join(',')",
        )
        | datamash("unique 2"),
    ),
]

STAGES = [
    Workload(
        "sort-numeric",
        "measurements.tsv",
        {"mr-sort": "mr-sort -k 2,2nr -k 1,1 @"},
        {
            "ClickHouse": f"SELECT * FROM {clickhouse('k String, v Float64')} ORDER BY v DESC, k",
            "DuckDB": f"SELECT * FROM {duckdb('k: TEXT, v: DOUBLE')} ORDER BY v DESC, k",
            "Polars": "scan('@', '\\t', k=pl.String, v=pl.Float64)"
            ".sort('v', 'k', descending=[True, False])",
            "GNU sort": f"sort -s -t {TAB} -k 2,2nr -k 1,1 @",
        },
    ),
    Workload(
        "join",
        "orders.tsv",
        {"mr-join": "mr-join @ @2"},
        {
            "ClickHouse": f"SELECT k, v, w FROM {clickhouse('k String, v String')} a"
            f" JOIN {clickhouse('k String, w String').replace('@', '@2')} b USING k ORDER BY k",
            "DuckDB": f"SELECT k, v, w FROM {duckdb('k: TEXT, v: TEXT')} a"
            f" JOIN {duckdb('k: TEXT, w: TEXT').replace('@', '@2')} b USING (k) ORDER BY k",
            "Polars": "scan('@', '\\t', k=pl.String, v=pl.String)"
            ".join(scan('@2', '\\t', k=pl.String, w=pl.String), on='k').sort('k')",
            "sort + join": f"{GNU_SORT} @2 | {{ {GNU_SORT} @ | join -t {TAB} - /dev/fd/3; }} 3<&0",
        },
        has_ties=True,
        second="users.tsv",
    ),
]

# These take 10 to 60 seconds on a large input, and are the ones to beat on a small one.
SLOW = {"Miller", "datamash", "GNU sort"}


def large(workload: Workload) -> Workload:
    peers = {label: peer for label, peer in workload.peers.items() if label not in SLOW}
    if workload.name == "approx-p99":
        sketch = peers["ClickHouse"].replace("quantileExactInclusive(", "quantileDD(0.005, ")
        peers["ClickHouse"] = sketch
    return replace(workload, peers=peers)


def small(workload: Workload) -> Workload:
    return replace(workload, name=f"{workload.name}-small", size=200_000, target=1.0)


FEATURES = [size(workload) for size in (large, small) for workload in SOURCES + OPS + STAGES]

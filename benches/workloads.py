"""The core workloads, as mrtools and its peers do them. `@` stands for the input's path."""

from dataclasses import dataclass, field, replace

MB = 10**6
TAB = '"$(printf "\\t")"'


@dataclass(frozen=True)
class Workload:
    name: str
    data: str
    # Shell commands, by label. The first is the shortest, and the one that the target is for.
    ours: dict[str, str]
    # Queries for the three engines, and shell commands for the rest.
    peers: dict[str, str] = field(default_factory=dict)
    target: float = 2.0
    size: int = 400 * MB
    # A peer's sort need not be stable, so lines with equal keys may come in any order.
    has_ties: bool = False
    # By what share a peer's numbers may differ from ours.
    tolerance: float = 1e-11
    # A second input, of a tenth of the size, for which `@2` stands.
    second: str | None = None
    # A command that is run, and not timed, before each contender.
    setup: str = ""
    # If our command writes its result elsewhere: a command, not timed, that prints it.
    collect: str = ""


def clickhouse(columns: str, form: str = "TSV") -> str:
    return f"file('@', '{form}', '{columns}')"


def duckdb(columns: str, separator: str = "\t") -> str:
    options = f"delim='{separator}', header=false, quote='', escape='', auto_detect=false"
    return f"read_csv('@', {options}, columns={{{columns}}})"


def awk(program: str, source: str = "@") -> str:
    return f"mawk '{program}' {source} | sort"


CLICKHOUSE_LINES = clickhouse("line String", "LineAsString")
DUCKDB_LINES = duckdb("line: 'TEXT'", "\x01")
POLARS_LINES = "pl.scan_lines('@')"
PRINT_ALL = 'END { for (k in n) print k "\\t" n[k] }'


def mapped(options: str, ops: str) -> dict[str, str]:
    """The three ways to run a map and a reduce."""
    stages = f"mr-map {options} | mr-combine {ops} | mr-sort | mr-reduce {ops}"
    return {
        "mr-run": f"mr-run {options} --reduce {ops} @",
        "two stages": f"mr-map {options} @ | mr-reduce {ops}",
        "five stages": f"mr-split @ | {stages}",
    }


def reduced(ops: str) -> dict[str, str]:
    return {
        "mr-reduce": f"mr-reduce {ops} @",
        "five stages": f"mr-split @ | mr-map --tsv | mr-combine {ops} | mr-sort | mr-reduce {ops}",
    }


WORDCOUNT = Workload(
    "wordcount",
    "text.txt",
    mapped("--words", "sum"),
    {
        "ClickHouse": f"SELECT arrayJoin(splitByChar(' ', line)) k, count() FROM {CLICKHOUSE_LINES}"
        " GROUP BY k ORDER BY k",
        "DuckDB": "SELECT k, count(*) FROM (SELECT unnest(string_split(line, ' ')) k"
        f" FROM {DUCKDB_LINES}) GROUP BY k ORDER BY k",
        "Polars": f"{POLARS_LINES}.select(k=c('line').str.split(' ')).explode('k')"
        ".group_by('k').len().sort('k')",
        "mawk": awk("{ for (i = 1; i <= NF; i++) n[$i]++ } " + PRINT_ALL),
    },
)

PLAY = r"play\sgame\sDouDiZhu.*uid=(\d+),score=(-?\d+),money=(-?\d+)"
GAMECOUNT = Workload(
    "gamecount",
    "game.log",
    mapped(f"-r '{PLAY}' -e '$1, $2' -e '\"total\", 1'", "sum"),
    {
        "ClickHouse": "SELECT r.1 k, sum(r.2) FROM (SELECT extractGroups(line, $$" + PLAY + "$$) g"
        f" FROM {CLICKHOUSE_LINES} WHERE position(line, 'DouDiZhu') > 0)"
        " ARRAY JOIN [(g[1], toInt64OrZero(g[2])), ('total', 1)] AS r WHERE notEmpty(g)"
        " GROUP BY k ORDER BY k",
        "DuckDB": "SELECT coalesce(g.k, 'total') n, if(g.k IS NULL, count(*), sum(g.v::BIGINT))"
        f" FROM (SELECT regexp_extract(line, '{PLAY}', ['k', 'v']) g FROM {DUCKDB_LINES}"
        " WHERE contains(line, 'DouDiZhu')) WHERE g.k != '' GROUP BY ROLLUP (g.k) ORDER BY n",
        "Polars": "(lambda f: pl.concat([f.select('k', 'v'),"
        " f.select(k=pl.lit('total'), v=c('n').sum().cast(pl.Int64))]).sort('k'))("
        f"{POLARS_LINES}.filter(c('line').str.contains('DouDiZhu', literal=True))"
        f".select(c('line').str.extract_groups(r'{PLAY}')).unnest('line').drop_nulls()"
        ".group_by(k='1').agg(v=c('2').cast(pl.Int64).sum(), n=pl.len()))",
        "grep + mawk": "grep -F 'play game DouDiZhu' @ | "
        + awk('{ n[$2] += $4; n["total"]++ } ' + PRINT_ALL, "FS=[=,]"),
    },
    target=2.5,
)

MAXTEMP = Workload(
    "maxtemp",
    "weather.txt",
    mapped(
        "-w 'cols(88,92) != 9999 && cols(93,93) ~ /[01459]/' -e 'cols(16,19), cols(88,92)'", "max"
    ),
    {
        "ClickHouse": "SELECT substring(line, 16, 4) k, max(toInt32(substring(line, 88, 5)) AS v)"
        f" FROM {CLICKHOUSE_LINES} WHERE v != 9999"
        " AND substring(line, 93, 1) IN ('0', '1', '4', '5', '9') GROUP BY k ORDER BY k",
        "DuckDB": f"SELECT line[16:19] k, max(line[88:92]::INT) FROM {DUCKDB_LINES}"
        " WHERE line[88:92]::INT != 9999 AND line[93] IN ('0', '1', '4', '5', '9')"
        " GROUP BY k ORDER BY k",
        "Polars": f"{POLARS_LINES}.select(k=c('line').str.slice(15, 4),"
        " v=c('line').str.slice(87, 5).cast(pl.Int32), q=c('line').str.slice(92, 1))"
        ".filter(c('v') != 9999, c('q').is_in(list('01459')))"
        ".group_by('k').agg(c('v').max()).sort('k')",
        "mawk": awk(
            "{ v = substr($0, 88, 5) + 0; k = substr($0, 16, 4) }"
            " v != 9999 && substr($0, 93, 1) ~ /[01459]/ && (!(k in n) || v > n[k]) { n[k] = v } "
            + PRINT_ALL
        ),
    },
    target=2.5,
)

CUT_SORT_UNIQ = "cut -d ' ' -f 1 @ | sort | uniq -c"
HOST_ENGINES = {
    "ClickHouse": "SELECT substring(line, 1, position(line, ' ') - 1) k, count()"
    f" FROM {CLICKHOUSE_LINES} GROUP BY k ORDER BY k",
    "DuckDB": f"SELECT line[:strpos(line, ' ') - 1] k, count(*) FROM {DUCKDB_LINES}"
    " GROUP BY k ORDER BY k",
    "Polars": f"{POLARS_LINES}.group_by(k=c('line').str.splitn(' ', 2).struct[0]).len().sort('k')",
}
COUNT_FIRST = "{ n[$1]++ } " + PRINT_ALL
HOSTS = Workload(
    "hosts",
    "access.log",
    mapped("-e '$1'", "count"),
    HOST_ENGINES | {"cut, sort, uniq": CUT_SORT_UNIQ},
)
HOSTS_GZ = replace(
    HOSTS,
    name="hosts-gz",
    data="access.log.gz",
    peers=HOST_ENGINES | {"zcat + mawk": "zcat @ | " + awk(COUNT_FIRST, "")},
    target=1.3,
)
HOSTS_MANY_GZ = replace(
    HOSTS,
    name="hosts-16-gz",
    data="access.log.16",
    peers={name: peer.replace("@", "@/*.gz") for name, peer in HOSTS_GZ.peers.items()},
)
TINY = replace(
    HOSTS,
    name="tiny",
    peers={"cut, sort, uniq": CUT_SORT_UNIQ, "mawk": awk(COUNT_FIRST)},
    target=1.0,
    size=290_000,
)


def grouped(kind: str, sql: str, clickhouse_sql: str, polars: str) -> dict[str, str]:
    """The engines' queries for aggregates of `v`, whose type is `kind`, by the key `k`."""
    clickhouse_table = clickhouse(f"k String, v {kind}")
    duckdb_kind = {"Float64": "DOUBLE", "Int64": "BIGINT", "String": "TEXT"}[kind]
    duckdb_table = duckdb(f"k: TEXT, v: {duckdb_kind}")
    polars_table = f"scan('@', '\\t', k=pl.String, v=pl.{kind})"
    return {
        "ClickHouse": f"SELECT k, {clickhouse_sql} FROM {clickhouse_table} GROUP BY k ORDER BY k",
        "DuckDB": f"SELECT k, {sql} FROM {duckdb_table} GROUP BY k ORDER BY k",
        "Polars": f"{polars_table}.group_by('k').agg({polars}).sort('k')",
    }


FEW_KEYS = Workload(
    "few-keys",
    "measurements.tsv",
    reduced("min,max,count"),
    grouped(
        "Float64",
        "min(v), max(v), count(*)",
        "min(v), max(v), count()",
        "a=c('v').min(), b=c('v').max(), n=pl.len()",
    )
    | {
        "tsv-utils": "tsv-summarize -g 1 --min 2 --max 2 --count @ | sort",
        "datamash": "datamash -s -g 1 min 2 max 2 count 2 < @",
    },
    target=2.5,
)
MANY_KEYS = Workload(
    "many-keys",
    "many-keys.tsv",
    reduced("sum"),
    grouped("Int64", "sum(v)", "sum(v)", "c('v').sum()")
    | {"sort + datamash": "sort @ | datamash -g 1 sum 2"},
)
MEDIAN = Workload(
    "median",
    "measurements.tsv",
    reduced("median"),
    grouped("Float64", "median(v)", "quantileExactInclusive(0.5)(v)", "c('v').median()"),
)

GNU_SORT = f"sort -s -t {TAB} -k 1,1"
SORT = Workload(
    "sort",
    "random.tsv",
    {"mr-sort": "mr-sort @", "from a pipe": "cat @ | mr-sort"},
    {
        "ClickHouse": f"SELECT * FROM {clickhouse('k String, v String')} ORDER BY k",
        "DuckDB": f"SELECT * FROM {duckdb('k: TEXT, v: TEXT')} ORDER BY k",
        "Polars": "scan('@', '\\t', k=pl.String, v=pl.String).sort('k')",
        "GNU sort": f"{GNU_SORT} @",
    },
    target=2.5,
    has_ties=True,
)
SORT_SPILL = Workload(
    "sort-spill",
    "random.tsv",
    {"mr-sort": "mr-sort -S 64M @"},
    {"GNU sort": f"{GNU_SORT} -S 64M @"},
    target=3.0,
)

CORE = [
    WORDCOUNT,
    GAMECOUNT,
    replace(GAMECOUNT, name="gamecount-2gb", size=2000 * MB),
    MAXTEMP,
    HOSTS,
    HOSTS_GZ,
    HOSTS_MANY_GZ,
    FEW_KEYS,
    MANY_KEYS,
    MEDIAN,
    SORT,
    replace(SORT, name="sort-urls", data="urls.tsv"),
    SORT_SPILL,
    TINY,
]

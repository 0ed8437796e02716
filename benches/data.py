"""Generates the benchmark's inputs from a seed."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import numpy.typing as npt
import polars as pl

Random = np.random.Generator
# Makes so many more lines.
Batches = Callable[[int], pl.Series]
Maker = Callable[[Random], Batches]

LOWER = b"abcdefghijklmnopqrstuvwxyz"
ALPHANUMERIC = LOWER + LOWER.upper() + b"0123456789"
BATCH = 200_000


def strings(random: Random, count: int, length: int, alphabet: bytes = LOWER) -> pl.Series:
    letters = np.frombuffer(alphabet, np.uint8)[random.integers(len(alphabet), size=count * length)]
    return pl.Series(letters.view(f"S{length}")).cast(pl.String)


def vocabulary(random: Random, count: int, shortest: int, longest: int) -> pl.Series:
    lengths = pl.Series(random.integers(shortest, longest + 1, size=2 * count))
    words = pl.select(pl.lit(strings(random, 2 * count, longest)).str.head(pl.lit(lengths)))
    return words.to_series().unique(maintain_order=True).head(count)


def zipf(random: Random, choices: pl.Series, exponent: float = 1.0) -> Batches:
    weights = np.cumsum(np.arange(1, len(choices) + 1, dtype=np.float64) ** -exponent)
    return lambda count: choices.gather(weights.searchsorted(random.random(count) * weights[-1]))


def pick(random: Random, choices: pl.Series | list[str], count: int) -> pl.Series:
    return pl.Series(choices).gather(random.integers(len(choices), size=count))


def fill(template: str, *columns: pl.Series | npt.NDArray[np.generic]) -> pl.Series:
    """The template once for each row, with the columns in place of its `@` signs."""
    texts = template.split("@")
    parts = [pl.lit(texts[0])]
    for column, text in zip(columns, texts[1:], strict=True):
        parts += [pl.lit(pl.Series(column).cast(pl.String)), pl.lit(text)]
    return pl.select(pl.concat_str(parts)).to_series()


def digits(random: Random, count: int, below: int, width: int, least: int = 0) -> pl.Series:
    return pl.Series(random.integers(least, below, size=count)).cast(pl.String).str.zfill(width)


def clock(random: Random, count: int) -> pl.Series:
    return fill("@:@:@", *(digits(random, count, below, 2) for below in (24, 60, 60)))


def text(random: Random) -> Batches:
    words = zipf(random, vocabulary(random, 500_000, 2, 10))

    def lines(count: int) -> pl.Series:
        full = fill(" ".join("@" * 16), *(words(count) for _ in range(16))).str.split(" ")
        kept = pl.lit(full).list.head(pl.lit(pl.Series(random.integers(4, 17, size=count))))
        return pl.select(kept.list.join(" ")).to_series()

    return lines


def game(random: Random) -> Batches:
    def lines(count: int) -> pl.Series:
        player = random.integers(1_700_000, 1_960_000, size=count)
        play = fill(
            "play game @ result:uid=@,score=@,money=@",
            pick(random, ["DouDiZhu", "MaJiang", "XiangQi", "DeZhou"], count),
            player,
            random.integers(-2000, 2000, size=count),
            random.integers(-50, 500, size=count),
        )
        other = fill(
            "@ uid=@,room=@,session=@",
            pick(random, ["user login ok", "enter room", "leave room", "heartbeat from"], count),
            player,
            random.integers(1000, size=count),
            strings(random, count, 24, ALPHANUMERIC),
        )
        event = play.zip_with(pl.Series(random.random(count) < 0.4), other)
        thread = random.integers(32, size=count)
        return fill(
            "2027-01-02 @ INFO [worker-@] GameServer - @", clock(random, count), thread, event
        )

    return lines


def weather(random: Random) -> Batches:
    def lines(count: int) -> pl.Series:
        reading = fill("@@", pick(random, ["+", "-"], count), digits(random, count, 500, 4))
        missing = pl.Series(["+9999"] * count)
        return fill(
            "0035@99999@0101@004+64333+023450FM-12+000599999V020@N011819999999N0000001N9"
            "@@+99999@ADDGF104991999999999999999999MW1381",
            digits(random, count, 10**6, 6),
            random.integers(1901, 2001, size=count),
            digits(random, count, 24, 2),
            digits(random, count, 10**4, 4),
            missing.zip_with(pl.Series(random.random(count) < 0.02), reading),
            pick(random, list("1111111111110459236"), count),
            digits(random, count, 10**6, 6),
        )

    return lines


def addresses(random: Random) -> Batches:
    return zipf(random, fill("@.@.@.@", *random.integers(1, 255, size=(4, 1_200_000))), 0.8)


def paths(random: Random) -> Batches:
    sections = pick(random, ["api/v1/users", "api/v1/orders", "static/img", "blog"], 20_000)
    return zipf(random, fill("/@/@", sections, random.integers(10**6, size=20_000)))


def statuses(random: Random, count: int) -> pl.Series:
    return pick(random, ["200"] * 16 + ["301", "304", "404", "500"], count)


def access(random: Random) -> Batches:
    address, path = addresses(random), paths(random)
    agents = [
        "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
        "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) Mobile/15E148",
        "curl/8.11.0",
    ]
    return lambda count: fill(
        '@ - - [02/Jan/2027:@ +0000] "@ @ HTTP/1.1" @ @ "-" "@"',
        address(count),
        clock(random, count),
        pick(random, ["GET", "GET", "GET", "POST"], count),
        path(count),
        statuses(random, count),
        random.integers(100, 50_000, size=count),
        pick(random, agents, count),
    )


def measurements(random: Random) -> Batches:
    stations = vocabulary(random, 400, 3, 17)
    return lambda count: fill(
        "@\t@", pick(random, stations, count), random.integers(-999, 1000, size=count) / 10
    )


def many_keys(random: Random) -> Batches:
    keys = fill("user@", strings(random, 7_700_000, 13, b"0123456789abcdef"))
    return lambda count: fill("@\t@", pick(random, keys, count), random.integers(1000, size=count))


def random_lines(random: Random) -> Batches:
    return lambda count: fill(
        "@\t@", strings(random, count, 10, ALPHANUMERIC), strings(random, count, 38, ALPHANUMERIC)
    )


def urls(random: Random) -> Batches:
    sections = pick(random, vocabulary(random, 50, 4, 10), 300_000)
    pages = fill("https://www.example.com/catalog/@/item/@", sections, np.arange(300_000) * 7)
    page = zipf(random, pages, 0.7)
    return lambda count: fill("@\t@", page(count), random.integers(10**9, size=count))


def requests(template: str) -> Maker:
    """Requests with a time, a level, a path, a status, a duration and a message."""

    def maker(random: Random) -> Batches:
        path, word = paths(random), zipf(random, vocabulary(random, 2000, 3, 9))
        return lambda count: fill(
            template,
            fill("2027-01-02T@Z", clock(random, count)),
            pick(random, ["info"] * 8 + ["warn", "error"], count),
            path(count),
            statuses(random, count),
            random.integers(1, 5000, size=count),
            fill("@ @, @ @", *(word(count) for _ in range(4))),
        )

    return maker


def system_log(random: Random) -> Batches:
    app, address = zipf(random, vocabulary(random, 60, 3, 9)), addresses(random)
    return lambda count: fill(
        "Jan  2 @ web@ @[@]: connection from @ port @ closed",
        clock(random, count),
        random.integers(40, size=count),
        app(count),
        random.integers(300, 60_000, size=count),
        address(count),
        random.integers(1024, 65_536, size=count),
    )


def visits(random: Random) -> Batches:
    sites = vocabulary(random, 400, 3, 17)
    user = zipf(random, fill("u@", random.permutation(1_000_000)))
    return lambda count: fill("@\t@", pick(random, sites, count), user(count))


def orders(random: Random) -> Batches:
    user = zipf(random, fill("u@", np.arange(3_000_000)), 0.6)
    return lambda count: fill("@\t@", user(count), strings(random, count, 30, ALPHANUMERIC))


def users(random: Random) -> Batches:
    made = 0

    def lines(count: int) -> pl.Series:
        nonlocal made
        made += count
        return fill("u@\t@", np.arange(made - count, made), strings(random, count, 12))

    return lines


def with_numbers(keys: Callable[[Random], Batches]) -> Maker:
    """Lines of such a key and a small number."""

    def maker(random: Random) -> Batches:
        key = keys(random)
        return lambda count: fill("@\t@", key(count), random.integers(1000, size=count))

    return maker


def long_keys(random: Random) -> Batches:
    parts = (vocabulary(random, 100_000, 20, 60) for _ in range(3))
    return zipf(random, fill("/srv/@/@/@", *parts), 0.5)


def non_ascii(random: Random) -> Batches:
    words = vocabulary(random, 50_000, 2, 9)
    letters = "абвгдежзиклмн日本語中文字東京大学生年月"
    return zipf(random, words.str.replace_many(list(LOWER.decode()), list(letters)), 0.8)


def three_keys(random: Random) -> Batches:
    choices = [vocabulary(random, count, 2, 8) for count in (20, 50, 100)]
    return lambda count: fill("@\t@\t@", *(pick(random, words, count) for words in choices))


def hot_key(random: Random) -> Batches:
    keys = pl.concat([vocabulary(random, 200_000, 5, 12), pl.Series(["anonymous"] * 800_000)])
    return lambda count: pick(random, keys, count)


def long_lines(random: Random) -> Batches:
    def lines(count: int) -> pl.Series:
        count = min(count, 100)
        return fill("@\t@", strings(random, count, 10), strings(random, count, 30_000))

    return lines


MAKERS: dict[str, Maker] = {
    "text.txt": text,
    "game.log": game,
    "weather.txt": weather,
    "access.log": access,
    "measurements.tsv": measurements,
    "many-keys.tsv": many_keys,
    "random.tsv": random_lines,
    "urls.tsv": urls,
    "requests.jsonl": requests(
        '{"ts":"@","level":"@","req":{"method":"GET","path":"@"},"status":@,"ms":@,"msg":"@"}'
    ),
    "requests.csv": requests('@,@,@,@,@,"@"'),
    "requests.logfmt": requests('ts=@ level=@ path=@ status=@ ms=@ msg="@"'),
    "syslog.log": system_log,
    "visits.tsv": visits,
    "orders.tsv": orders,
    "users.tsv": users,
    "long-keys.tsv": with_numbers(long_keys),
    "non-ascii.tsv": with_numbers(non_ascii),
    "three-keys.tsv": with_numbers(three_keys),
    "one-key.tsv": with_numbers(lambda random: lambda count: pick(random, ["everyone"], count)),
    "distinct-keys.tsv": with_numbers(lambda random: lambda count: strings(random, count, 20)),
    "hot-key.tsv": with_numbers(hot_key),
    "short-lines.tsv": with_numbers(lambda random: lambda count: strings(random, count, 1)),
    "long-lines.tsv": long_lines,
}

# A name with one of these suffixes is made by this command from the name without it, $1, as $2.
DERIVED = {
    ".gz": 'gzip < "$1" > "$2"',
    ".16": 'mkdir "$2" && split -n l/16 "$1" "$2/" && gzip "$2"/*',
    ".31": 'mkdir "$2" && split -d -n l/31 "$1" "$2/" && gzip "$2"/*',
    ".16-zst": 'mkdir "$2" && split -n l/16 --filter \'mr-split -o "$FILE.zst"\' "$1" "$2/"',
    ".10000": 'mkdir "$2" && split -a 4 -n l/10000 "$1" "$2/"',
    ".sorted": 'sort "$1" > "$2"',
    ".reversed": 'sort -r "$1" > "$2"',
    # The state of four days, as we store it and as a database's user would.
    ".days": 'mkdir "$2" && cd "$2" && split -n l/4 --filter "mr-combine mean" "$1" > partials'
    ' && split -n l/4 --filter "mr-reduce sum,count" "$1" > sums',
    ".crlf": 'sed \'s/$/\\r/\' "$1" > "$2"',
}


def write_lines(path: Path, batches: Batches, size: int) -> None:
    with path.open("wb") as file:
        while (lacking := size - file.tell()) > 0:
            block = (batches(min(BATCH, lacking)).str.join("\n")[0] + "\n").encode()
            file.write(block[: block.find(b"\n", lacking - 1) + 1 or None])


def ensure(directory: Path, name: str, size: int, seed: int) -> Path:
    """The input called `name`, made now if it is not there."""
    path = directory / f"{size}-{seed}" / name
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name("unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.unlink(missing_ok=True)
    if path.suffix in DERIVED:
        source = ensure(directory, path.stem, size, seed)
        subprocess.run(["sh", "-c", DERIVED[path.suffix], "sh", source, unfinished], check=True)
    else:
        write_lines(unfinished, MAKERS[name](np.random.default_rng(seed)), size)
    return unfinished.rename(path)

"""The same mapper and reducer for mrjob."""

from collections.abc import Iterator

from mrjob.job import MRJob
from mrjob.protocol import TextProtocol


class WordCount(MRJob):  # type: ignore[misc]
    # Plain text between the steps is faster than the default of JSON.
    INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = TextProtocol

    def mapper(self, _: None, line: str) -> Iterator[tuple[str, str]]:
        for word in line.split():
            yield word, "1"

    def reducer(self, word: str, counts: Iterator[str]) -> Iterator[tuple[str, str]]:
        yield word, str(sum(map(int, counts)))


if __name__ == "__main__":
    WordCount.run()

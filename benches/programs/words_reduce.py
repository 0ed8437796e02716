"""The usual word-count reducer."""

import sys


def main() -> None:
    current, total = None, 0
    for line in sys.stdin:
        word, count = line.split("\t")
        if word != current:
            if current is not None:
                print(current, total, sep="\t")
            current, total = word, 0
        total += int(count)
    if current is not None:
        print(current, total, sep="\t")


main()

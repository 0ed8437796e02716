#!/usr/bin/env python3
"""A reducer: turns `word, document`, sorted by word, into `word, documents`."""

import sys
from itertools import groupby

records = (line.rstrip("\n").split("\t") for line in sys.stdin)
for word, group in groupby(records, key=lambda record: record[0]):
    print(word, ",".join(sorted({document for _, document in group})), sep="\t")

#!/usr/bin/env python3
"""A mapper: prints `word, document` once for each word of its input."""

import os
import re
import sys
from urllib.parse import quote

VARIABLE = "mapreduce_map_input_file"

# Quoting keeps tabs and commas out of the name.
document = quote(os.fsencode(os.path.basename(os.environ[VARIABLE])))
words = {
    word
    for line in sys.stdin.buffer
    for word in re.findall(r"\w+", line.decode(errors="replace").lower())
}
for word in words:
    print(word, document, sep="\t")
print(f"reporter:counter:Index,Postings,{len(words)}", file=sys.stderr)

#!/usr/bin/env python3
"""A mapper: prints `word, document` once for each word of its input."""

import os
import re
import sys
from urllib.parse import quote

# The framework says which file this is. Quoting keeps tabs and commas out of the name.
document = quote(os.fsencode(os.path.basename(os.environ["mapreduce_map_input_file"])))
words = {
    word
    for line in sys.stdin.buffer
    for word in re.findall(r"\w+", line.decode(errors="replace").lower())
}
for word in words:
    print(word, document, sep="\t")
print(f"reporter:counter:Index,Postings,{len(words)}", file=sys.stderr)

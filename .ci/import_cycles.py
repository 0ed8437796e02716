#!/usr/bin/env python3
"""Fails if the files of a crate import each other in a circle.

A file imports another if it names an item that the other defines, also through a re-export.
Declaring a module or re-exporting from it is no import. Unit tests are left out.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A module's or an item's path from the root of its crate.
ModulePath = tuple[str, ...]

USE = re.compile(r"^\s*(pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")
COMMENT_OR_STRING = re.compile(r"""//.*|'"'|"(?:\\[\s\S]|[^"\\])*\"""")


def expand(tree: str) -> Iterator[str]:
    """Yields each path in a `use` tree, so `a::{b, c}` gives `a::b` and `a::c`."""

    def distribute(group: re.Match[str]) -> str:
        return ",".join(group[1] + name for name in group[2].split(",") if name)

    tree = re.sub(r"\s+as\s+\w+|\s", "", tree)
    while "{" in tree:
        tree = re.sub(r"([\w:]*)\{([^{}]*)\}", distribute, tree)
    for path in tree.split(","):
        yield path.removesuffix("::self")


class Crate:
    """The modules under one `src` directory."""

    def __init__(self, source: Path) -> None:
        self.files: dict[ModulePath, Path] = {}
        self.code: dict[ModulePath, str] = {}
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            if parts[-1] == "tests":
                continue
            module = parts[:-1] if parts[-1] in ("lib", "mod") else parts
            self.files[module] = file
            code = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
            self.code[module] = COMMENT_OR_STRING.sub("", code)

    def absolute(self, module: ModulePath, path: str) -> ModulePath | None:
        """Returns `path`, as written in `module`, from the root; None if it is another crate's."""
        names = tuple(path.split("::"))
        if names[0] == "crate":
            return names[1:]
        if names[0] != "super" and (*module, names[0]) not in self.files:
            return None
        while names[:1] == ("super",):
            module = module[:-1]
            names = names[1:]
        return module + names

    def definer(self, item: ModulePath) -> ModulePath:
        """Returns the module that defines `item`."""
        module = item
        while module not in self.files:
            module = module[:-1]
        name = item[len(module) : len(module) + 1]
        for _, tree in USE.findall(self.code[module]):
            for path in expand(tree):
                original = self.absolute(module, path)
                if name and original and original[-1:] == name and original != item:
                    return self.definer(original)
        return module

    def imports(self, module: ModulePath) -> set[ModulePath]:
        """Returns the other modules whose items `module` uses."""
        body = USE.sub("", self.code[module])
        paths = INLINE_PATH.findall(body)
        for is_public, tree in USE.findall(self.code[module]):
            for path in expand(tree):
                name = re.escape(path.split("::")[-1])
                if not is_public or re.search(rf"(?<!mod )\b{name}\b", body):
                    paths.append(path)
        items = (self.absolute(module, path) for path in paths)
        return {self.definer(item) for item in items if item} - {module}

    def cycle(self) -> list[Path]:
        """Returns files of which each imports the next, and the last is the first; or none."""
        graph = {module: sorted(self.imports(module)) for module in self.files}
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            return [self.files[module] for module in reversed(error.args[1])]
        return []


def main() -> int:
    sources = sorted(Path("crates").glob("*/src"))
    cycles = [cycle for source in sources if (cycle := Crate(source).cycle())]
    for cycle in cycles:
        print("import cycle:", " -> ".join(map(str, cycle)), file=sys.stderr)
    return 1 if cycles or not sources else 0


if __name__ == "__main__":
    sys.exit(main())

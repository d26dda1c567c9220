"""The rules of docs/development.md for the product's source: its layers, its x86 folders and its headers."""

import json
import platform
import re
import shlex
from pathlib import Path

import support
from support import BUILD, SOURCE

FILES = sorted(path.relative_to(SOURCE) for top in ("libqprof", "qplot") for path in (SOURCE / top).rglob("*.[chS]"))
KNOWS_X86 = re.compile(r"Zydis|ZYDIS|__x86_64__|__builtin_ia32|intrin\.h|cpuid\.h|\bREG_R[A-Z0-9]+\b|QPROF_R(AX|SP|DI)\b")
# Text that a source file includes several times, with different macros, or completes.
TEMPLATES = {"kernel_set.h", "list.h", "slots.h"}


def documented_layers():
    """{folder: its place in the table}; folders that share a row share a place."""
    table = (SOURCE / "docs/development.md").read_text().split("## Layers")[1].split("\n## ")[0]
    rows = [re.findall(r"`((?:libqprof|qplot)/[\w/]+)`", line.split("|")[1]) for line in table.splitlines()
            if line.startswith("| `")]
    return {Path(folder): place for place, row in enumerate(rows) for folder in row}


def includes(path):
    for name in re.findall(r'^#include "(.*?)"', (SOURCE / path).read_text(), re.MULTILINE):
        yield from (found for found in (Path(name), Path("libqprof", name)) if found in FILES)


class Structure(support.Case):
    def test_a_folder_includes_only_those_above_it(self):
        layers = documented_layers()

        def folder(path):
            return next((parent for parent in path.parents if parent in layers), None)

        self.assertEqual([path for path in FILES if not folder(path)], [Path("qplot/main.c")])
        self.assertEqual([f"{path} includes {header}" for path in FILES if folder(path) for header in includes(path)
                          if folder(header) != folder(path) and layers[folder(header)] >= layers[folder(path)]], [])

    def test_only_x86_folders_know_x86(self):
        self.assertEqual([f"{path}: {found[0]}" for path in FILES if "x86" not in path.parts
                          and (found := KNOWS_X86.search(re.sub(r'(?s)/\*.*?\*/|"[^"\n<]* [^"\n]*"', "",
                                                                (SOURCE / path).read_text())))], [])
        self.assertEqual([f"{path} includes {header}" for path in FILES if "x86" not in path.parts
                          for header in includes(path) if "x86" in header.parts], [])

    @support.needs_tracer
    def test_all_headers_compile_together(self):
        commands = [shlex.split(entry["command"]) for entry in json.loads((BUILD / "compile_commands.json").read_text())
                    if Path(entry["file"]).is_relative_to(SOURCE / "qplot") or "/libqprof/" in entry["file"]]
        definitions = {word.split("=")[0]: word for command in commands for word in command if word.startswith("-D")}
        flags = dict.fromkeys(word for command in commands for word in command if word.startswith(("-I", "-m")))
        foreign = "aarch64" if platform.machine() == "x86_64" else "x86"
        headers = [path for path in FILES if path.suffix == ".h" and path.name not in TEMPLATES and foreign not in path.parts
                   and "rewrite" not in path.parts]  # a program of its own, and optional
        for order in headers, headers[::-1]:
            (self.dir / "all.c").write_text("".join(f'#include "{SOURCE / path}"\n' for path in order))
            self.execute("cc", "-fsyntax-only", "-Werror", *definitions.values(), *flags, "all.c")


if __name__ == "__main__":
    support.main()

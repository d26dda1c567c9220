#!/usr/bin/env -S python3 -IS
"""Stands in for qplot-rewrite. A function's loop says `ROUNDS`, and each candidate puts other text there."""

import json
import sys
import zlib

CANDIDATES = {"broken": "(", "wrong": "(total++, 0)", "third": "ROUNDS / 3", "vanish": "ROUNDS / 30"}

request = json.load(open(sys.argv[1]))
text = open(request["file"], "rb").read()
lines = text.splitlines(keepends=True)
line = lines[request["line"] - 1]
if b"ROUNDS" not in line:
    print(json.dumps({"candidates": [], "refusals": ["it has no rounds"]}))
    sys.exit()
offset = sum(map(len, lines[:request["line"] - 1])) + line.index(b"ROUNDS")
untried = [name for name in request.get("recipe", CANDIDATES) if name not in [trial["id"] for trial in request["tried"]]]
print(json.dumps({
    "nest": {"first_line": request["line"], "last_line": request["line"] + 1, "hash": f"{zlib.crc32(line):x}"},
    "candidates": [{"id": name, "steps": [name], "edits": [{"offset": offset, "length": 6, "text": CANDIDATES[name]}]}
                   for name in untried[:2]]}))

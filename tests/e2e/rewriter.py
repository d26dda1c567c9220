"""Talking to qplot-rewrite as `qplot tune` does."""

import json
import unittest

import support

PROGRAM = support.LIBDIR / "qprof" / "qplot-rewrite"
needs_rewriter = unittest.skipUnless(PROGRAM.exists(), "built without libclang or isl")


def ask(path, line, **request):
    request = {"file": str(path), "line": line, "machine": {"vector_bytes": 16, "vector_registers": 16}, **request}
    return json.loads(support.run([PROGRAM], input=json.dumps(request)).stdout)


def edited(text, candidate):
    data = text.encode()
    for edit in reversed(candidate["edits"]):
        data = data[:edit["offset"]] + edit["text"].encode() + data[edit["offset"] + edit["length"]:]
    return data.decode()


def search(path, line, speedup, **request):
    """Yield every candidate; `speedup` says how each one did."""
    tried = []
    while candidates := ask(path, line, tried=tried, **request)["candidates"]:
        for candidate in candidates:
            yield candidate
            tried.append({"id": candidate["id"], "speedup": speedup(candidate)})

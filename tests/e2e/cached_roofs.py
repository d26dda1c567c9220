"""What tests of the cache of ceilings share. Everything runs on one CPU, so that one thread is measured."""

import contextlib
import json
import os
import subprocess

from support import Case

FIRST_CPU = min(os.sched_getaffinity(0))


def on_one_cpu():
    os.sched_setaffinity(0, {FIRST_CPU})


@contextlib.contextmanager
def rivals(count):
    """So many programs that want the same CPU."""
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            rival = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"], preexec_fn=on_one_cpu))
            stack.callback(rival.kill)
        yield


class CacheCase(Case):
    def execute(self, *command, env=None, **options):
        return super().execute(*command, env={"XDG_CACHE_HOME": self.dir / "cache", **(env or {})},
                               preexec_fn=on_one_cpu, **options)

    def cache_file(self):
        (path,) = self.dir.glob("cache/qprof/machine-*.json")
        return path

    def cached(self):
        return json.loads(self.cache_file().read_text())["ceilings"][0]

    def spoil_cache(self, origin, factor):
        machine = json.loads(self.cache_file().read_text())
        roofs = machine["ceilings"][0]
        roofs.update({key: value * factor for key, value in roofs.items() if isinstance(value, float)}, origin=origin)
        self.cache_file().write_text(json.dumps(machine))
        return roofs

    def measurements(self, *arguments):
        return self.qplot(*arguments).stderr.count("measuring")

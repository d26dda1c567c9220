"""A made-up report of 300 loops, with their arrays and callers. Loop N is `sweep_N`, and has rank N + 1."""

import json
import random


def write(folder):
    generator = random.Random(5)
    lines = ["region,is_loop,threads,seconds,flops,vector_flops,ram_bytes,run_id,qprof_format"]
    paths = [{"name": "main"}, *({"name": f"stage_{number}", "parent": 0} for number in range(10))]
    uses = {}
    for number in range(300):
        name, seconds = f"sweep_{number} (a.c:{10 * number + 1})", 4 / (number + 1)
        # The last are far off the axes, or have no time.
        flops = seconds * (1e9 if number < 250 else 10 ** generator.uniform(4, 9))
        traffic = flops / generator.choice([4, 4, 5, generator.uniform(4, 40) if number < 250 else 1e-4])
        lines.append(f"{name},1,1,{seconds if number < 280 else ''},{flops:.0f},0,{traffic:.0f},r0123456789ab,1")
        uses[name] = [{"array": number % 7, "ram_bytes": 0.75 * traffic, "stride": 1}, {"array": 7, "ram_bytes": traffic / 4}]
        figures = {"seconds": seconds, "flops": flops, "ram_bytes": traffic}
        for caller in paths[0], paths[1 + number % 10]:
            caller.setdefault("regions", []).append(figures)
        paths.append({"name": f"sweep_{number}", "parent": 1 + number % 10, "regions": [figures]})
        paths.append({"name": f"loop a.c:{10 * number + 1}", "parent": len(paths) - 1, "loop": True,
                      "regions": [{"row": name, **figures}]})
    arrays = [*({"name": f"field_{number}", "size": 1e8} for number in range(7)), {"name": "stack"}]
    (folder / "large.csv").write_text("\n".join(lines) + "\n")
    (folder / "large.qprof.json").write_text(json.dumps({
        "qprof_format": 1, "run_id": "r0123456789ab", "regions": [], "parts": {"paths": paths, "arrays": {"arrays": arrays, "rows": uses}}}))

"""A page in headless Chromium."""

import html
import json
import os
import re

import support

needs_browser = support.needs_program("chromium")

# A frame can be narrower than the narrowest window.
FRAME = """<!DOCTYPE html><body style="margin: 0"><script>
addEventListener("message", (event) => (document.body.textContent = event.data));
</script><iframe style="border: 0; width: {width}px; height: 880px" src="probed.html"></iframe>"""

PROBE = """<script>
addEventListener("load", () => {
  const seen = {};
  const $ = (selector) => document.querySelector(selector);
  const $$ = (selector) => Array.from(document.querySelectorAll(selector));
  try { STEPS } catch (error) { seen.error = error.stack; }
  parent.postMessage(JSON.stringify(seen), "*");
});
</script>"""


def browse(case, page, steps, width=1400):
    """Run the JavaScript `steps` in a copy of the page that is away from its folder. Returns their object `seen`."""
    (case.dir / "probed.html").write_text(page.read_text().replace("</body>", PROBE.replace("STEPS", steps) + "</body>"))
    (case.dir / "frame.html").write_text(FRAME.format(width=width))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", f"--user-data-dir={case.dir / 'profile'}",
             "--hide-scrollbars", "--window-size=1420,1000", "--virtual-time-budget=5000",
             *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    document = case.execute("chromium", *flags, "--dump-dom", (case.dir / "frame.html").as_uri()).stdout
    seen = json.loads(html.unescape(re.search(r"<body[^>]*>(.*?)\s*</body>", document, re.S)[1]))
    case.assertNotIn("error", seen)
    return seen

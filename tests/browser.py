"""Open a page in headless Chromium, act in it, and get back what a script found."""

import base64
import hashlib
import html
import json
import re

from tests.oracles import call

_PROBE = """
const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => $$(selector).filter((one) => one.checkVisibility())
  .map((one) => one.textContent.trim());
const found = {};
try { %s } catch (failure) { found.failure = String(failure.stack); }
document.documentElement.dataset.found = JSON.stringify(found);
"""


def browse(folder, page, steps, width=1200, dark=False):
    """`steps` is JavaScript that fills `found`. The page's policy must admit it by its hash."""
    script = "{" + _PROBE % steps + "}"
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = page.replace("script-src ", f"script-src 'sha256-{digest}' ", 1)
    path = folder / "probed.html"
    path.write_text(page.replace("</body>", f"<script>{script}</script></body>"), encoding="utf-8")
    dom = call(
        "chromium",
        "--headless",
        "--no-sandbox",  # Chromium has none for root, which CI may be
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        f"--user-data-dir={folder / 'profile'}",
        f"--window-size={width},800",
        f"--blink-settings=preferredColorScheme={0 if dark else 1}",
        "--dump-dom",
        path.as_uri(),
    )
    found = json.loads(html.unescape(re.search(r'data-found="([^"]*)"', dom)[1]))
    assert "failure" not in found, found["failure"]
    return found

"""Opens graph2events' output in TensorBoard and Chromium. `make tensorboard` runs this step, and
leaves screenshots in target/tensorboard."""

import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tensorflow as tf
from playwright.sync_api import TimeoutError as PageTimeout
from playwright.sync_api import sync_playwright

from bench.inputs import GENERATORS
from conformance.harness import ROOT, Context, Tally

FIXTURES = ROOT / "tests/fixtures"
SCREENSHOTS = ROOT / "target/tensorboard"
PATIENCE_SECONDS = 120
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


def inputs(folder: Path) -> dict[str, Path]:
    (folder / "cnn").write_bytes(GENERATORS["weights"]().SerializeToString())
    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.Input((5, 3)), layers.LSTM(4), layers.Dense(2)])
    model.export(str(folder / "saved_model"), verbose=False)
    text = (FIXTURES / "rnn.pbtxt").read_text()
    (folder / "custom").write_text(text.replace('op: "Softmax"', 'op: "CustomScores"'))
    (folder / "dangling").write_text(text.replace('name: "head/kernel"', 'name: "head/renamed"'))
    names = ["cnn", "saved_model", "custom", "dangling"]
    return {"loops": FIXTURES / "rnn.pbtxt", **{name: folder / name for name in names}}


def fetch(address: str) -> str:
    """Waits for the server, and for its loader to find the run."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return str(direct.open(address).read().decode())
        except urllib.error.URLError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


@contextmanager
def tensorboard(logdir: Path, rust_loader: bool) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = [
        f"--logdir={logdir}",
        "--host=127.0.0.1",
        f"--port={port}",
        f"--load_fast={str(rust_loader).lower()}",
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "tensorboard.main", *options], stderr=subprocess.DEVNULL
    )
    try:
        fetch(f"http://127.0.0.1:{port}/data/plugin/graphs/graph?run=.")
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def edge_labels(browser: Any, address: str, name: str) -> list[str]:
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.route(lambda url: not url.startswith(address), lambda route: route.abort())
    page.goto(f"{address}/#graphs&run=.")
    try:
        page.wait_for_selector("g.node", timeout=PATIENCE_SECONDS * 1000)
        page.wait_for_timeout(3000)
    except PageTimeout:
        pass
    page.screenshot(path=SCREENSHOTS / f"{name}.png")
    labels: list[str] = page.locator("g.edge textPath").all_text_contents()
    page.close()
    return labels


def run(context: Context) -> list[Tally]:
    drawn = Tally("graphs draw, with shapes on their edges")
    SCREENSHOTS.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for name, path in inputs(context.scratch).items():
            logdir = context.scratch / "logs" / name
            context.run("graph2events", path, "--logdir", logdir)
            with tensorboard(logdir, rust_loader=True) as address:
                labels = edge_labels(browser, address, name)
            drawn.record(name, any("×" in label for label in labels), labels)

    newer = Tally("of TensorBoard's loaders show the newer of two graphs")
    logdir = context.scratch / "logs/twice"
    for fixture in ("rnn.pbtxt", "scale.pbtxt"):
        context.run("graph2events", FIXTURES / fixture, "--logdir", logdir)
    for rust_loader in (True, False):
        with tensorboard(logdir, rust_loader) as address:
            time.sleep(2)
            graph = fetch(f"{address}/data/plugin/graphs/graph?run=.")
        newer.record(f"Rust: {rust_loader}", '"factors"' in graph, graph[:80])
    return [drawn, newer]

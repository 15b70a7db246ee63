"""A JupyterLab server on localhost, and a user's moves in it."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 300
_OPTIONS = (
    *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
    *("--ServerApp.terminals_enabled=False", "--LabApp.extension_manager=readonly"),
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    *("--LabApp.news_url=", "--ServerApp.jpserver_extensions=jupyter_lsp=False"),
)
_FOLDERS = (
    *("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"),
    *("JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"),
)
_PANEL = "jupyterapp.shell.currentWidget"


class Server:
    def __init__(self, folder):
        self.folder, self.token, self.work = folder, secrets.token_hex(), folder / "work"
        self.work.mkdir()
        (folder / "hidden").mkdir()
        (folder / "hidden" / "ipywidgets.py").write_text("raise ModuleNotFoundError(__name__)")
        self.set("apputils-extension/notification", fetchNews="false", checkForUpdates=False)
        environment = os.environ | {name: str(folder / name) for name in _FOLDERS}
        environment["PYTHONPATH"] = os.pathsep.join(map(str, (folder / "hidden", ROOT)))
        environment["JUPYTER_TOKEN"] = self.token
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *_OPTIONS],
                cwd=self.work,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def set(self, plugin, **settings):
        name = f"JUPYTERLAB_SETTINGS_DIR/@jupyterlab/{plugin}.jupyterlab-settings"
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(json.dumps(settings))

    def address(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            for file in self.folder.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json"):
                with contextlib.suppress(ValueError):
                    return json.loads(file.read_text())["url"]
            time.sleep(0.1)
        raise AssertionError((self.folder / "log").read_text())

    def close(self):
        self.process.terminate()  # on which it ends its kernels
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()


@pytest.fixture(scope="module")
def lab_server(tmp_path_factory):
    pytest.importorskip("jupyterlab")
    with contextlib.closing(Server(tmp_path_factory.mktemp("lab"))) as server:
        yield server


class Lab:
    """One window. The system has the other theme, so a picture must follow the notebook's."""

    def __init__(self, server, browser, theme, width=1024):
        self.server, self.theme, self.address = server, theme, server.address()
        server.set("apputils-extension/themes", theme=f"JupyterLab {theme.title()}")
        other = "light" if theme == "dark" else "dark"
        self.page = browser.new_page(viewport={"width": width, "height": 768}, color_scheme=other)
        self.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.page.route(lambda url: not url.startswith(self.address), lambda route: route.abort())

    def close(self):
        sessions, token = f"{self.address}api/sessions", {"token": self.server.token}
        request = self.page.request
        found = request.get(sessions, params=token).json()
        self.page.goto("about:blank")
        for session in found:
            request.delete(f"{sessions}/{session['id']}", params=token)
        self.page.close()

    def open(self, notebook):
        import nbformat

        name = f"{secrets.token_hex(4)}.ipynb"
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.server.work / name)
        self.page.goto(
            f"{self.address}lab/workspaces/{name[:8]}/tree/{name}?token={self.server.token}"
        )
        self._wait_for_the_notebook()

    def new(self, *sources):
        import nbformat

        self.open(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)]))

    def _wait_for_the_notebook(self):
        self.page.wait_for_selector(f'body[data-jp-theme-name$="{self.theme.title()}"] .jp-Cell')
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")
        self.page.wait_for_function(
            f"window.{_PANEL}?.sessionContext?.session?.kernel?.connectionStatus === 'connected'"
        )
        self.page.evaluate(f"{_PANEL}.sessionContext.session.kernel.info.then(() => null)")

    def save_and_reload(self):
        self.page.evaluate(f"{_PANEL}.context.save()")
        self.page.reload()
        self._wait_for_the_notebook()

    def cell(self, index):
        """Only cells near the window are in the page, so it is scrolled to."""
        self.page.evaluate(f"{_PANEL}.content.scrollToItem({index}, 'start')")
        return self.page.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')

    def output(self, index):
        return self.cell(index).locator(".jp-OutputArea")

    def outputs(self, index):
        """As the notebook would store them."""
        return self.page.evaluate(f"{_PANEL}.model.cells.get({index}).toJSON().outputs")

    def is_trusted(self, index):
        return self.page.evaluate(f"{_PANEL}.model.cells.get({index}).trusted")

    def type(self, index, source):
        self.cell(index).locator(".cm-line").first.click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(source)

    def start(self, index):
        self.cell(index).locator(".cm-line").first.click()
        self._count = self.page.evaluate(f"{_PANEL}.model.cells.get({index}).executionCount")
        self.page.keyboard.press("ControlOrMeta+Enter")

    def wait(self, index, seconds=PATIENCE_SECONDS):
        self.page.wait_for_function(
            f"old => ![null, old].includes({_PANEL}.model.cells.get({index}).executionCount)"
            f" && {_PANEL}.sessionContext.session.kernel.status === 'idle'",
            arg=self._count,
            timeout=seconds * 1000,
        )

    def run(self, index):
        self.start(index)
        self.wait(index)

    def run_all(self):
        self.page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")

    def stop(self, index):
        """Python drops an interrupt that comes in a finaliser, and a user then presses again."""
        from playwright.sync_api import TimeoutError

        button = self.page.locator('[data-jp-item-name="interrupt"]').first
        button.click()
        try:
            self.wait(index, 120)
        except TimeoutError:
            button.click()
            self.wait(index)

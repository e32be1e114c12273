"""Pages and plots work from any thread and under any backend, and leave the user's matplotlib as it was."""

import io
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest
from support import cases

import pgdverify as pv
from pgdverify.reports import drawing, images


def test_threads_get_what_one_thread_gets(tmp_path):
    report = pv.check(cases.r1(steps=5))
    together = threading.Barrier(4)

    def page(name):
        pv.write_html(pv.Report("formulas", report.findings), tmp_path / name)
        return (tmp_path / name).read_bytes()

    def plot():
        image = io.BytesIO()
        pv.plots.error(report).figure.savefig(image, format="png")
        return image.getvalue()

    def at_once(job):
        together.wait()
        return job()

    jobs = [lambda: page("a.html"), lambda: page("b.html"), report.evidence.run._repr_html_, plot]
    with matplotlib.rc_context({"font.size": 7, "savefig.dpi": 30}), ThreadPoolExecutor(4) as pool:
        settings = dict(matplotlib.rcParams.copy())
        images.formula_address.cache_clear()
        results = list(pool.map(at_once, jobs))
        assert dict(matplotlib.rcParams.copy()) == settings
        images.formula_address.cache_clear()
        assert results == [job() for job in jobs]


def test_no_other_thread_draws_while_a_pages_settings_apply():
    with ThreadPoolExecutor(1) as other:
        free = []
        images.plot_address(
            lambda axes: free.append(other.submit(drawing.MATPLOTLIB.acquire, False).result())
        )
    assert free == [False]


WRITE = """
import os, pgdverify as pv
pv.write_html(pv.Report("title", ()), "page.html")
import matplotlib
print(os.environ["MPLBACKEND"], matplotlib.get_backend(auto_select=False))
"""
INLINE = "module://matplotlib_inline.backend_inline"


def under(backend, folder, *arguments):
    environment = os.environ | {"MPLBACKEND": backend}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(("backend", "kept"), [("absent", None), ("pdf", "pdf")])
def test_the_library_passes_on_a_backend_that_exists(backend, kept, tmp_path):
    assert under(backend, tmp_path, "-c", WRITE) == f"{backend} {kept}\n"
    assert "title" in (tmp_path / "page.html").read_text("utf-8")


def test_a_command_writes_its_page_under_a_notebooks_backend(tmp_path):
    under(INLINE, tmp_path, "-m", "pgdverify", "check", "--data", "or", "--steps", "5", "--html", "page.html")
    assert (tmp_path / "page.html").read_text("utf-8").count("<figure>") == 4

import io
import re

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from support import cases
from support.awkward_runs import RUNS, SWEEPS, batch_sweep, online_sweep

import pgdverify as pv
from pgdverify.reports import thinning

# matplotlib only warns of a missing glyph, a collapsed layout or a singular axis.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def drawn(axes, gid):
    return next((artist for artist in axes.get_children() if artist.get_gid() == gid), None)


def legend(axes):
    return " | ".join(text.get_text() for text in axes.get_legend().get_texts())


def test_the_parts_of_e_add_up_and_a_monotone_run_has_no_cross():
    run = cases.r1(steps=300)
    axes = pv.plots.error(run)
    total, data, penalty = (line.get_ydata() for line in axes.lines)
    np.testing.assert_array_equal(total, run.error)
    np.testing.assert_array_equal(data, run.data_error)
    np.testing.assert_allclose(penalty, 0.01 * run.weight_norm**2, rtol=1e-12)


def test_rises_within_rounding_get_no_cross():
    run = cases.r1()
    assert (np.diff(run.error) > 0).any()
    assert drawn(pv.plots.error(run), "violations") is None


def test_the_crosses_are_where_the_report_says():
    report = pv.check(cases.f2())
    axes = pv.plots.error(report)
    assert drawn(axes, "violations").get_xdata().tolist() == list(range(report["monotone"].step + 1, 201))
    assert "rises at 172 epochs" in legend(axes)
    assert drawn(pv.plots.constant(report), "unmet").get_xdata()[0] == report["step-size"].step
    report = pv.check(cases.r3())
    assert drawn(pv.plots.weights(report), "violations").get_xdata()[0] == report["weight-bound"].step
    assert drawn(pv.plots.constant(report), "unmet").get_xdata()[0] == report["step-size"].step


def test_the_levels_are_the_bound_and_what_eta_needs():
    run = cases.r1(steps=300)
    report = pv.check(run)
    assert pv.plots.weights(run).lines[1].get_ydata()[0] == pytest.approx((run.error[0] / 0.01) ** 0.5)
    levels = [line.get_ydata()[0] for line in pv.plots.constant(report).lines[1:]]
    assert levels == [report.constants["C"].bound, 1 / 0.5 - 0.01]


def test_the_predicted_line_has_the_slope_that_the_run_ends_with():
    run = cases.r1()
    entries, heights = drawn(pv.plots.gradient(run), "predicted").get_data()
    predicted = np.log(heights[1] / heights[0]) / (entries[1] - entries[0])
    assert predicted == pytest.approx(np.log(run.gradient_norm[1501] / run.gradient_norm[1500]), rel=1e-3)


def test_a_bound_far_above_the_values_is_named_and_does_not_flatten_them():
    report = pv.check(RUNS["loose bound"]())
    axes, constant = pv.plots.constant(report), report.constants["C"]
    assert constant.bound > 1e100 * constant.observed
    assert axes.get_ylim()[0] < np.nanmin(constant.per_step) < 0 < axes.get_ylim()[1] < 2 * constant.observed
    assert "off the scale" in legend(axes)


def test_a_lemmas_constant_is_plotted_by_name():
    report = pv.check(cases.f1(steps=20), lemmas=True)
    for name, constant in report.constants.items():
        np.testing.assert_array_equal(
            pv.plots.constant(report, name=name).lines[0].get_ydata(), constant.per_step
        )
    assert len(report.constants) == 9


def test_single_rises_among_a_million_steps_are_all_drawn():
    path = np.geomspace(1, 0.01, 10**6 + 1)
    planted = np.array([2, 777, 500_001, 500_003, 10**6])
    path[planted] = path[planted - 1] * (1 + 1e-9)
    problem = pv.Problem(pv.RecurrentNeuron(pv.Tanh(), bias=False), pv.Dataset([[1]], [0]), pv.L2(0.1))
    run = pv.observe(problem, None, np.column_stack([0 * path, path]))
    axes = pv.plots.error(run)
    assert drawn(axes, "violations").get_xdata().tolist() == planted.tolist()
    assert {*planted, *(planted - 1)} <= set(axes.lines[0].get_xdata())
    assert len(axes.lines[0].get_xdata()) < 2000


@given(st.integers(0, 2**32), st.integers(2000, 200_000))
def test_thinning_keeps_every_spike_and_leaves_a_mark_by_every_failure(seed, length):
    generator = np.random.default_rng(seed)
    values = generator.standard_normal(length)
    spike, lone = generator.integers(length // 2, length, size=2)
    values[spike] = 10
    assert {0, spike, values.argmin(), length - 1} <= set(thinning.envelope(values))
    failures = np.union1d(np.flatnonzero(generator.random(length // 2) < 0.7), [lone])
    marks = thinning.marked(failures, values)
    assert {failures[0], lone} <= set(marks) <= set(failures)
    assert len(marks) <= 1602
    after = np.searchsorted(marks, failures)
    gaps = np.minimum(marks[after] - failures, np.abs(failures - marks[after - 1]))
    # About a pixel, on a linear axis and on a logarithmic one.
    assert (gaps <= np.minimum(length / 400, failures * (length ** (1 / 400) - 1)) + 1).all()


@pytest.mark.parametrize("name", RUNS)
def test_every_run_can_be_drawn_with_its_violations_in_sight(name):
    report = pv.check(RUNS[name]())
    figure = pv.plots.overview(report)
    figure.set_layout_engine("none")
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    for axes, claim in zip(figure.axes, ("monotone", "weight-bound"), strict=False):
        marks = drawn(axes, "violations")
        assert (marks is not None) == (report[claim].verdict == "violated")
        for values, (low, high) in zip(
            marks.get_data() if marks else (), (axes.get_xlim(), axes.get_ylim()), strict=False
        ):
            assert low <= values.min() <= values.max() <= high
        assert (drawn(axes, "overflow") is not None) == (report["finite"].verdict == "violated")


def test_plots_use_the_given_axes_save_for_a_paper_and_leave_no_trace(tmp_path):
    from matplotlib import pyplot

    settings, axes = dict(matplotlib.rcParams.copy()), Figure().add_subplot()
    run = cases.r3()
    assert pv.plots.weights(run, axes) is axes
    figure = pv.plots.error(run).figure
    for suffix, magic in (("pdf", b"%PDF"), ("png", b"\x89PNG")):
        figure.savefig(tmp_path / f"error.{suffix}")
        assert (tmp_path / f"error.{suffix}").read_bytes().startswith(magic)
    pv.write_html(run, tmp_path / "page.html")
    assert dict(matplotlib.rcParams.copy()) == settings
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize("title", [r"$\nonsense$ and $x^$", r"_a\b \$", "100% {of} #1"])
def test_a_title_stays_text(title):
    axes = pv.plots.error(cases.r3(), title=title)
    image = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        axes.figure.savefig(image, format="svg")
    assert f">{title}</text>" in image.getvalue()


def test_what_no_font_can_draw_is_spelled_out():
    problem = pv.Problem(
        pv.RecurrentNeuron(), pv.Dataset([[1]], [1], name="é\U000e0fff\x1b\udcff中 $^$"), pv.L2(1)
    )
    figure = pv.plots.overview(pv.train(problem, pv.Batch(0.1), 3, seed=0))
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert r"é\U000e0fff\x1b\udcff" in figure.get_suptitle()


def test_the_map_shows_each_cells_share_and_both_boundaries_whatever_the_order():
    result = batch_sweep(eta=[100, 0.01, 10, 1], lam=[0.1, 0.01])
    axes = pv.plots.sweep_map(result)
    shares = {(cell.eta, cell.lam): cell.share("monotone") for cell in result.cells()}
    expected = [[shares[eta, lam] for eta in (0.01, 1, 10, 100)] for lam in (0.01, 0.1)]
    assert drawn(axes, "shares").get_array().tolist() == expected
    assert {0, 1} <= set(shares.values())
    found = result.boundaries()
    assert drawn(axes, "proved safe").get_xdata()[::2].tolist() == found.proved_safe[::-1].tolist()
    assert drawn(axes, "stable").get_xdata()[::2].tolist() == found.stable[::-1].tolist()


def test_one_failing_seed_in_a_million_has_another_colour_than_none():
    mesh = drawn(pv.plots.sweep_map(batch_sweep()), "shares")
    none, few = mesh.to_rgba(np.array([0, 1e-6]))
    assert np.abs(none - few).max() > 0.25


def test_beta_picks_one_map():
    result = online_sweep([0.1, 0.8], [0.001, 0.01], [1, 0])
    for place, beta in enumerate([1, 0]):
        mesh = drawn(pv.plots.sweep_map(result, beta=beta), "shares")
        np.testing.assert_array_equal(mesh.get_array(), result.shares("monotone")[:, :, place].T)


@pytest.mark.parametrize("name", SWEEPS)
def test_every_sweep_can_be_drawn(name):
    result = SWEEPS[name]()
    axes = pv.plots.sweep_map(result)
    axes.figure.savefig(io.BytesIO(), format="png", dpi=30)
    shares = drawn(axes, "shares")
    values = shares.get_array() if hasattr(shares, "get_array") else shares.get_ydata()
    assert values.mean() == pytest.approx(result.count("monotone", "violated") / len(result))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pv.plots.error([1.0]), "give one Run"),
        (lambda: pv.plots.error(pv.Report("formulas", ())), "nothing to plot"),
        (lambda: pv.plots.error(cases.r3(), Figure()), "ax is a Figure"),
        (lambda: pv.plots.constant(cases.r3(), name="C9"), "use one of C"),
        (lambda: pv.plots.sweep_map(cases.r3()), "result of sweep"),
        (lambda: pv.plots.sweep_map(batch_sweep(), beta=1), "a batch sweep has none"),
        (lambda: pv.plots.sweep_map(batch_sweep(), claim="tidy"), "use one of"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(pv.InputError, match=message):
        call()


def test_a_short_logarithmic_axis_has_plain_numbers():
    problem = pv.Problem(pv.FeedForward(bias=False), pv.datasets.parity(), pv.L2(0.001))
    axes = pv.plots.weights(pv.train(problem, pv.Online(0.8), 200))
    axes.figure.draw_without_rendering()
    assert axes.get_yscale() == "log"
    assert {"1", "10"} <= {label.get_text() for label in axes.get_yticklabels()}
    assert [label.get_text() for label in axes.get_xticklabels()][:4] == ["0", "1", "10", "100"]


def test_a_legends_bounds_are_on_their_safe_side():
    for eta in (0.3, 0.6, 0.7, 0.9):
        problem = pv.Problem(pv.RecurrentNeuron(), pv.datasets.logical_or(), pv.L2(0.01))
        report = pv.check(pv.train(problem, pv.Batch(eta), 3, seed=round(10 * eta)))
        weights, constant = legend(pv.plots.weights(report)), legend(pv.plots.constant(report))
        assert float(re.search(r"bound \$(.*?)\$", weights)[1]) >= report["weight-bound"].rhs
        assert float(re.search(r"bound \$(.*?)\$", constant)[1]) >= report.constants["C"].bound
        assert float(re.search(r"under \$(.*?)\$", constant)[1]) <= 1 / eta - 0.01

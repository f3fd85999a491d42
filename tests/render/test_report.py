"""The report, in a real browser with no network."""

import itertools
import json
import os
import shlex
from fractions import Fraction

import numpy as np
import pytest

import ata_verify as av
from ata_verify.formatting import escape_control_characters
from ata_verify.render import html
from tests.render.cases import EXAMPLES, NAMES, TIES, build_special_name_instance

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def browser(program):
    if not os.environ.get("CI"):
        pytest.importorskip("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def context(browser):
    return browser.new_context(offline=True, viewport=DESKTOP)


@pytest.fixture
def open_report(context, cli, tmp_path):
    """Yield a function that opens a new report. Any page error, console message or other request fails the test."""
    errors = []

    def write_and_open(source, *options):
        if isinstance(source, av.Instance):
            (tmp_path / "instance.json").write_text(json.dumps(source.to_dict()))
            source = tmp_path / "instance.json"
        output = tmp_path / "report.html"
        outcome = cli("report", source, *options, "-o", output, "--jobs", 1)
        assert outcome.status == 0, outcome.err
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: request.url.startswith(output.as_uri()) or errors.append(request.url))
        page.goto(output.as_uri())
        return page

    yield write_and_open
    for page in context.pages:
        page.close()
    assert not errors


def build_pooled_instance(parameter_count, control_count):
    rng = np.random.default_rng(1)
    pools = rng.permutation(np.arange(10, 90))[: 3 * control_count].reshape(3, control_count) / 100
    rows = pools[rng.integers(3, size=(parameter_count, control_count)), np.arange(control_count)]
    return av.Instance(rows, family="bernoulli", controls=[f"arm {u + 1}" for u in range(control_count)])


def get_column(page, position, table="#results"):
    return page.locator(f"{table} tbody tr > :nth-child({position})").all_text_contents()


def get_status(page):
    return page.inner_text("#results-pager [role=status]")


def show_all(page, container):
    page.locator(f"{container} button:text-is('Show all'):visible").evaluate_all("all => all.forEach(b => b.click())")


def download_certificate(page):
    with page.expect_download() as download:
        page.click("#download")
    return download.value.path()


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_has_its_rows_and_certificate_and_fits_a_phone(example, open_report):
    page, instance = open_report(example), av.load(example)
    assert get_column(page, 1) == list(instance.parameters[:20])
    assert page.is_visible("#graph") == instance.model_class.is_finite
    assert example.name in page.inner_text("header")
    assert "`" not in page.inner_text("#findings")
    verdict = av.check(download_certificate(page), instance)
    assert verdict
    assert verdict.sha256 in page.inner_text("#certificate")

    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    find_overflows = "all => all.filter(element => element.scrollWidth > element.clientWidth).map(e => e.innerText)"
    assert page.locator("#details, #details .scroll, #bounds .scroll").evaluate_all(find_overflows) == []
    assert all(text.bounding_box()["height"] >= 10 for text in page.locator("svg text").all())


def test_graph_nodes_are_chosen_with_the_keyboard(open_report, examples):
    page = open_report(examples / "probe.toml")
    for expected in ("calm", "1/(50*log(3))", "(unique)", "0.0182047845325367", "storm"):
        assert expected in page.inner_text("#details")
    assert page.locator(".edge.selected").count() == 1
    page.locator("#graph").get_by_role("button", name="storm").press("Enter")
    assert "B is empty" in page.inner_text("#details")
    assert page.locator(".edge.selected").count() == 0
    page.click(".predecessors summary")
    page.locator(".predecessors").get_by_role("button", name="calm").press("Enter")
    assert page.inner_text("#details h2") == "calm"
    assert page.evaluate("document.activeElement.id") == "details"


@pytest.mark.parametrize("goal", [{}, {"goal": "top-m", "top": 2}, {"goal": "threshold", "threshold": "0.505"}])
def test_chosen_parameter_agrees_with_the_solver(goal, open_report):
    instance = build_pooled_instance(40, 3)
    bounds, graph = av.solve(instance, **goal), av.confusability_graph(instance, **goal)
    page = open_report(instance, *(f"--{key}={value}" for key, value in goal.items()))
    for name in sorted(bounds, key=graph.out_degree)[-1:0:-9]:
        bound = bounds[name]
        page.click(f"#node-map button:text-is('{name}')")
        show_all(page, "#details")
        assert sorted(get_column(page, 1, "#alternatives")) == sorted(graph.successors(name))
        assert set(page.locator("#node-map .alternative").all_text_contents()) == set(graph.successors(name))
        for selector in ("#node-map .binding", "#alternatives .binding th"):
            assert set(page.locator(selector).all_text_contents()) == set(bound.binding)
        assert float(page.inner_text(".headline").split()[-1]) == pytest.approx(float(bound.constant), rel=1e-6)
        if bound.alpha:
            shares = zip(get_column(page, 1, "#allocation"), get_column(page, 2, "#allocation"), strict=True)
            expected = {control: float(share) for control, share in bound.alpha.items() if share}
            assert {control: float(share) for control, share in shares if share} == pytest.approx(expected, rel=1e-5)


def test_search_reads_the_data_and_matches_whole_numbers(open_report):
    instance = build_pooled_instance(120, 12)
    bounds, page = av.solve(instance), open_report(instance)
    for query, control in [("arm 1", "arm 1"), (" ARM  3", "arm 3"), ("arm 10", "arm 10")]:
        page.fill("#filter", query)
        show_all(page, "#bounds")
        assert get_column(page, 1) == [name for name, b in bounds.items() if control in (*b.optimal, *b.rates)]
    page.fill("#filter", "t11")
    assert get_column(page, 1) == ["t11"]
    page.fill("#filter", "(")
    assert get_status(page) == "No match"


def test_history_restores_the_search_the_table_and_the_choice(open_report):
    page = open_report(build_pooled_instance(40, 3))
    page.fill("#filter", "t3")
    page.click("#results tbody td")
    page.click("#node-map button:text-is('t7')")
    page.fill("#filter", "t21")
    assert page.url.endswith("#theta=t7")
    page.click("nav >> text=Terms")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#filter"), get_column(page, 1), page.inner_text("#details h2")) == ("t21", ["t21"], "t7")
    page.go_back()
    page.go_back()
    assert (page.input_value("#filter"), get_column(page, 1), page.inner_text("#details h2")) == ("t3", ["t3"], "t3")


def test_paging_keeps_the_focus_and_selecting_text_chooses_nothing(open_report):
    page = open_report(build_pooled_instance(40, 3))
    page.locator("#bounds").get_by_role("button", name="Next").focus()
    for _ in range(2):
        page.keyboard.press("Enter")
        assert (get_status(page), page.evaluate("document.activeElement.textContent")) == (
            "Parameters 21–40 of 40",
            "Next",
        )
    chosen = page.inner_text("#details h2")
    cell = page.locator("#results tbody tr:not(.selected) td").last
    box = cell.bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 12)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"] + 12)
    page.mouse.up()
    assert page.evaluate("getSelection().toString()")
    assert page.inner_text("#details h2") == chosen


def test_long_lists_expand_and_a_print_states_what_it_omits(open_report):
    # All parameters agree on their best control, so S has all 100.
    page = open_report(av.Instance([[200, index] for index in range(100)], family="poisson"))
    page.click(".set-s summary")
    page.locator(".set-s").get_by_role("button", name="Show all").click()
    show_all(page, "#instance")
    assert page.locator(".set-s li").count() == page.locator("#laws tbody tr").count() == 100
    assert "not printed" not in page.inner_text("body")
    page.emulate_media(media="print")
    assert "80 not printed" in page.inner_text("#bounds")
    assert "not printed" not in page.inner_text("#instance")


def test_zero_constant_is_explained_with_a_bound_and_a_command(open_report, cli, examples):
    page = open_report(examples / "measured.toml")
    assert "better is a near-confusion" in page.inner_text("#details")
    _, *command = shlex.split(page.inner_text("#minimax pre"))
    lower = Fraction(json.loads(cli(*command, "--json").out)["minimax"]["lower"])
    assert 0 <= lower - Fraction(page.locator("#minimax strong").last.inner_text()) < lower / 10**6


def test_csv_report_names_its_file_and_repeats_its_flags(open_report, tmp_path):
    (path := tmp_path / "click rates.csv").write_text("name,old,new\nworse,0.5,0.1\nbetter,0.7,0.9\n")
    page = open_report(path, "--family", "bernoulli")
    assert "click rates.csv" in page.inner_text("header")
    assert shlex.split(page.inner_text("#minimax pre"))[2:] == [str(path), "--family", "bernoulli", "--horizon", "1e9"]


def test_best_arm_uses_its_own_words(open_report):
    page = open_report("--means=0.5,0.45,0.43,0.4", "--family", "bernoulli", "--goal", "best-arm", "--delta", "0.05")
    # kl(0.05, 0.95) = 0.9·log 19, so the samples are 989.79214 × 2.6499951.
    assert "T* ≈ 989.7921" in page.inner_text("#details") and "at least 2622.94 samples" in page.inner_text("#details")
    assert [round(float(share), 3) for share in get_column(page, 2, "#allocation")] == [0.417, 0.390, 0.136, 0.057]
    assert get_column(page, 1, "#alternatives") == ["u1 > u0", "u2 > u0", "u3 > u0"]
    assert not any(word in page.inner_text("body") for word in ("loss", "log n", "α"))


def test_tied_parameter_has_a_reason_in_place_of_a_bound(open_report):
    page = open_report(av.Instance([[1, 0], [0, 1], [1, 1]], family="gaussian", sd=1), "--goal", "best-arm")
    assert get_column(page, 1) == ["t0", "t1"]
    page.locator("#graph").get_by_role("button", name="t2").click()
    assert "It has no T*: 'u0' and 'u1' are tied at 1" in page.inner_text("#details")


def test_linear_class_shows_means_coefficients_and_the_unstructured_constant(open_report, examples):
    # Lattimore and Szepesvári's example has C = 8, where the gaps 1 and 0.01 give 2/1 + 2/0.01 without structure.
    details = open_report(examples / "end_of_optimism.toml").inner_text("#details")
    for expected in ("C ≈ 8", "Unstructured C ≈\n202", "across: 0 → 0.5", "Coefficients: (1, 0.5)"):
        assert expected in details


@pytest.mark.parametrize("max_detailed_rows", [0, 1])
def test_convex_bound_has_no_closed_form_and_a_near_optimal_allocation(
    max_detailed_rows, open_report, examples, monkeypatch
):
    monkeypatch.setattr(html.data, "_MAX_DETAILED_ROWS", max_detailed_rows)
    details = open_report(examples / "end_of_optimism.toml").inner_text("#details")
    assert "near-optimal" in details and "Closed form" not in details and "undecided" not in details


@pytest.mark.parametrize("digits", [3, 15])
def test_large_report_has_the_same_unstructured_digits(digits, monkeypatch):
    rows = [*np.random.default_rng(0).random((100, 3)).tolist(), [0.5, 0.5, 0.5], [1, 0.5, 0], [0.5, 0.499999999, 0]]
    bounds = av.solve(av.Instance(rows, family="bernoulli"), digits=digits)
    validation = av.validate(bounds.instance, bounds=bounds)
    detailed = html.data.build_page_data(bounds, validation)
    monkeypatch.setattr(html.data, "_MAX_DETAILED_ROWS", 0)
    assert html.data.build_page_data(bounds, validation)["rows"] == detailed["rows"]


def test_lipschitz_alternative_raises_the_neighbours(open_report):
    keys = {"family": "gaussian", "sd": 1, "structure": "lipschitz", "lipschitz": 2, "positions": [0, 2, 3]}
    page = open_report(av.Instance([[4, 0, 1]], **keys))
    assert "u1: 0 → 2u2: 1 → 4" in get_column(page, 2, "#alternatives")


def test_many_findings_are_collapsed_and_long_numbers_fit_a_phone(open_report):
    rows = np.random.default_rng(0).random((50, 5)).round(5)
    instance = av.Instance(rows, family="bernoulli")
    page = open_report(instance)
    page.click("#findings summary")
    assert page.locator(".findings li:visible").count() == len(av.validate(instance).findings)
    page = open_report("--means=0.8,0.799983,0.712345,0.1", "--family", "bernoulli", "--structure", "unstructured")
    page.set_viewport_size(PHONE)
    assert page.locator("#allocation .scroll").evaluate("element => element.scrollWidth <= element.clientWidth")


def test_findings_are_shown(open_report):
    page = open_report(av.Instance(TIES, family="bernoulli"))
    assert "tie" in page.inner_text("#findings .error")
    assert "a unique best control: no" in page.inner_text("#findings")
    assert "an assumption fails" in page.inner_text("nav")


def test_near_confusion_that_changes_nothing_says_so():
    # t1 needs c = 2/0.5² = 8 uses of u1, which also rule out the more distant t2.
    instance = av.Instance([[1, "0.75"], [1, "1.25"], ["1.001", 3]], family="gaussian", sd=1)
    messages = [finding.message for finding in av.validate(instance).findings if finding.parameters[:1] == ("t0",)]
    assert messages[0].endswith("C would remain 2.")


def test_constants_sort_exactly_beyond_the_range_of_floats(open_report):
    # With unit variance, a gap g gives C = g / (g²/2) = 2/g.
    gaps = {"middle": "3", "huge": "1e-350", "huger": "1e-360", "small": "50", "carry": "0.20000000001"}
    rows = {name: [0, f"-{gap}"] for name, gap in gaps.items()}
    page = open_report(av.Instance(rows, family="gaussian", sd=1, structure="unstructured"))
    assert get_column(page, 4, "#allocation") == ["1e-360", "0"]
    page.get_by_role("button", name="C ≈").click()
    assert get_column(page, 1) == ["huger", "huge", "carry", "middle", "small"]
    assert get_column(page, 3) == ["2e360", "2e350", "10", "0.6666667", "0.04"]
    page.get_by_role("button", name="C ≈").click()
    assert get_column(page, 1) == ["small", "middle", "carry", "huge", "huger"]


def test_names_are_escaped(open_report):
    page = open_report(build_special_name_instance())
    labels = list(map(escape_control_characters, NAMES))
    assert get_column(page, 1) == page.locator(".node title").all_text_contents() == labels
    assert page.inner_text("h1") == escape_control_characters(" ".join(NAMES))
    assert page.locator("b").count() == 0
    assert av.check(download_certificate(page), build_special_name_instance())


def test_names_that_are_special_in_javascript_keep_their_order_and_values(open_report):
    rows = {"10": [1, 0], "__proto__": [1, 2], "2": [1, 3], "`x` 名前": [1, 3]}
    page = open_report(av.Instance(rows, family="gaussian", sd=1, controls=["constructor", "__proto__"]))
    assert get_column(page, 1) == list(rows)
    assert get_column(page, 3, "#laws")[:4] == ["0", "2", "3", "3"]
    assert get_column(page, 1, "#allocation") == ["__proto__", "constructor"]
    assert "'`x` 名前'" in page.inner_text("#findings")


def test_large_report_replaces_a_long_closed_form_with_its_command(open_report, monkeypatch):
    monkeypatch.setattr(html.data, "_MAX_DETAILED_ROWS", 0)
    page = open_report("--means=0.9,0.8,0.7,0.6,0.5", "--family", "bernoulli", "--structure", "unstructured")
    assert page.inner_text("#details pre").endswith("--family bernoulli --structure unstructured --theta NAME")


@pytest.mark.slow
def test_ten_thousand_parameters_are_paginated(open_report):
    rows = [[f"{2 * k + 1}/20" for k in row] for row in itertools.product(range(10), repeat=4)]
    page = open_report(av.Instance(rows, family="bernoulli"))
    assert get_status(page) == "Parameters 1–20 of 10,000"
    assert page.locator("*").count() < 2000
    page.get_by_role("button", name="C ≈").click()
    constants = list(map(float, get_column(page, 3)))
    assert constants == sorted(constants, reverse=True)
    assert constants[-1] > 0
    assert len(json.loads(download_certificate(page).read_text())["claims"]) == 10_000


def test_oversized_report_is_rejected_and_theta_opens_one_parameter(cli, open_report, examples, tmp_path, monkeypatch):
    monkeypatch.setattr(html, "MAX_ROWS", 1)
    output = tmp_path / "kept.html"
    output.write_text("kept")
    outcome = cli("report", examples / "probe.toml", "-o", output)
    assert (outcome.status, output.read_text()) == (2, "kept")
    assert "--theta" in outcome.err
    page = open_report(examples / "probe.toml", "--theta", "storm")
    assert get_column(page, 1) == ["storm"] == [page.inner_text("#details h2")]
    page.locator("#graph").get_by_role("button", name="calm").click()
    assert page.inner_text("#details pre").endswith("probe.toml --theta NAME")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["-o", "report.pdf"], ".html"), (["--theta", "clam"], "calm"), (["--delta", "0.1"], "--goal")],
)
def test_bad_requests_write_nothing(arguments, cause, cli, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli("report", examples / "probe.toml", *arguments)
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert cause in outcome.err

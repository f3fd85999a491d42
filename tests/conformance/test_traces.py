"""Recorded runs."""

import json
import tracemalloc
from random import Random

import pytest

from ata_verify import InputError, Instance
from ata_verify.conformance import conform
from ata_verify.conformance.histories import create_sampler
from ata_verify.policies.loading import load_factory
from ata_verify.policies.protocol import make_task
from examples.policies.scheme import Scheme
from tests.conformance.mutants import reward_policies, scheme_variants
from tests.conformance.mutants.registry import REFERENCE_POLICIES, get_rule_name

INSTANCE = Instance(
    [[0.5, 0.4, 0.2], [0.5, 0.6, 0.2], [0.5, 0.4, 0.7], [0.5, 0.2, 0.4]],
    family="bernoulli",
    controls=["café", "b", "c"],
)


def record_steps(factory, length, theta=0, seed=1):
    policy, random = factory(make_task(INSTANCE, seed)), Random(seed)
    samplers, steps = [create_sampler(INSTANCE, theta, u, random) for u in range(3)], []
    for _ in range(length):
        steps.append((control := policy.select(), samplers[control]()))
        policy.observe(*steps[-1])
    return steps


def format_rows(steps, row_format="{0},{1}\n"):
    return "".join(row_format.format(u, x, INSTANCE.controls[u], i) for i, (u, x) in enumerate(steps))


@pytest.fixture
def audit_content(tmp_path):
    def audit_content(content, rule="ata", instance=INSTANCE, **settings):
        (path := tmp_path / "run.log").write_bytes(content if isinstance(content, bytes) else content.encode())
        return conform(trace=path, rule=rule, instance=instance, **settings)

    return audit_content


STEPS = record_steps(Scheme, 1500)


@pytest.mark.parametrize(
    "content",
    [
        "control,state\n" + format_rows(STEPS),
        "My run\n\nStep;State;Control\r\n" + format_rows(STEPS, "{3};{1};{2}\r\n") + ";;\r\n",
        ("arm,reward\n" + format_rows(STEPS, '"{2}",{1}.0\n')).encode("utf-8-sig"),
        ("control\tstate\n" + format_rows(STEPS, "{2}\t{1}\n")).encode("utf-16"),
        format_rows(STEPS, "{2}, {1}\r").encode("windows-1252"),
        "# control state\n" + format_rows(STEPS, "{0}  {1}\n"),
        format_rows(STEPS, '{{"control": {0}, "state": {1}, "t": {3}}}\n'),
        '{"exponent": 2}\n' + format_rows(STEPS, '["{2}", {1}]\n\n'),
    ],
    ids=range(8),
)
def test_every_format_gives_the_same_report(audit_content, content):
    report = audit_content(content)
    assert report == audit_content(format_rows(STEPS))
    assert (report.failure, report.variants, report.steps) == (None, (), 1500)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_encoding_is_found_without_a_line_end(audit_content, encoding):
    assert audit_content("café,1".encode(encoding)).steps == 1


def test_a_pass_needs_every_branch_and_may_take_several_runs(audit_content):
    assert audit_content(format_rows(STEPS[:3])).verdict == "inconclusive"
    content = (
        "run,control,state\n"
        + format_rows(STEPS, "a,{0},{1}\n")
        + format_rows(record_steps(Scheme, 300, theta=2), "b,{0},{1}\n")
    )
    report = audit_content(content)
    assert (report.verdict, report.runs) == ("conforms", 2)


def test_a_changed_row_is_found(audit_content):
    steps = [*STEPS[:1400], (1, 0), (1, 0), *STEPS[1402:]]
    assert STEPS[1400][0] == 0
    failure = audit_content("control,state\n" + format_rows(steps)).failure
    assert (failure.step, failure.line, failure.chosen, failure.allowed) == (1400, 1402, 1, (0,))
    assert failure.history[-3:] == tuple(steps[1397:1400])


def test_a_variant_is_named(audit_content):
    report = audit_content(format_rows(record_steps(scheme_variants.RatioOverAllSamples, 1500)))
    assert report.variants == ("all-samples",) and report.departures["all-samples"].line


def test_constants_are_declared_in_the_file_or_by_option(audit_content):
    content = format_rows(record_steps(scheme_variants.SmallerEpsilon, 1500))
    assert audit_content(content).failure
    assert not audit_content("# epsilon = 1, 1/30, 1/30\n" + content).failure
    assert not audit_content(content, options={"epsilon": "1,1/30,1/30"}).failure
    declaration = json.dumps({"epsilon": [1, "1/30", "1/30"], "alpha": make_task(INSTANCE).alpha})
    assert not audit_content(declaration + "\n" + content).failure
    assert audit_content("# exponent = 1\n" + content).failure.clause == "exponent"


@pytest.mark.parametrize(
    ("factory", "clause", "fits"),
    [
        (reward_policies.ScaleAppliedTwice, "index", {"scale": 4}),
        (reward_policies.UseCountForFailures, "frequency", {}),
    ],
)
def test_ucb_and_thompson_traces(audit_content, factory, clause, fits):
    rule = get_rule_name(factory)
    assert audit_content(format_rows(record_steps(REFERENCE_POLICIES[rule], 3000, theta=1)), rule).verdict == "conforms"
    report = audit_content(format_rows(record_steps(factory, 3000, theta=1)), rule)
    assert (report.failure.clause, report.fits) == (clause, fits)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no steps"),
        ("control,state\n", "holds no steps"),
        ("0,0\n3,1\n", "line 2: the control '3' is not an index from 0 to 2"),
        ("0,0\n1,2\n", "line 2: the state '2'"),
        ("0,0\n1,\n", "line 2"),
        ("0,0\n#REF!,1\n", "line 2: there is no control '#REF!'"),
        ("step,state\n1,0\n", "line 1: a header must name both"),
        ("cafe,0\n1,0\n", "line 1: there is no control 'cafe'.*café"),
        ("1,0,0\n2,1,0\n", "line 1: expected control,state"),
        ("control,state\n0,0,1\n", "line 2: expected the header's 2 columns"),
        ('{"control": 0, "state": 0}\n{"control": 1', "line 2.*not JSON"),
        ('{"control": 0, "state": null}\n', "line 1"),
        ("0,0\n# exponent = 3\n", "line 2: a declaration must come before"),
        ("run,control,state\na,0,0\nb,0,0\na,1,0\n", "line 4: run 'a' resumes"),
        ("run,control,state\na,0,0\n,1,0\n", "line 3: some rows name their run"),
        (bytes(range(256)), "line"),
    ],
)
def test_malformed_trace_is_refused(audit_content, content, message):
    with pytest.raises(InputError, match=message):
        audit_content(content)


def test_values_outside_the_family(audit_content):
    with pytest.raises(InputError, match=r"'1\.5' cannot come from the poisson family"):
        audit_content("0,1.5\n", "klucb", Instance([[1, 2]], family="poisson"))
    with pytest.raises(InputError, match="no parameter lets control 'u0' show the state 1"):
        audit_content("0,1\n", instance=Instance([[0, 0.5]], family="bernoulli"))


def test_memory_does_not_grow_with_the_trace(tmp_path):
    steps, peaks = record_steps(load_factory("ata"), 80_000), []
    for length in (10, 8_000, 80_000):
        (path := tmp_path / "run.csv").write_text("t,control,state\n" + format_rows(steps[:length], "{3},{0},{1}\n"))
        tracemalloc.start()
        assert conform(trace=path, instance=INSTANCE).steps == length
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 70_000


@pytest.mark.parametrize("variant", [scheme_variants.ClosedNeighbourhoods, scheme_variants.FloatNeighbourhoods])
def test_many_boundary_measures_do_not_hide_a_variant(audit_content, variant):
    # u1's measure is held at 1/2, which is on two boundaries.
    instance = Instance([[0.5, 0.4], [0.5, 0.6]], family="bernoulli")
    policy, uses, steps = variant(make_task(instance)), [0, 0], []
    for _ in range(600):
        control = policy.select()
        uses[control] += 1
        steps.append((control, uses[control] % 2))
        policy.observe(*steps[-1])
    report = audit_content(format_rows(steps), instance=instance)
    assert (report.variants, report.failure, report.undecided) == (("boundary",), None, "")


def record_ucb(instance):
    policy, random, steps = load_factory("ucb")(make_task(instance)), Random(1), []
    for _ in range(200):
        steps.append((control := policy.select(), create_sampler(instance, 0, control, random)()))
        policy.observe(*steps[-1])
    return steps


def audit_encoded(audit_content, controls, states, header, row_format):
    instance = Instance([[[0.7, 0.3], [0.4, 0.6]]], family="categorical", controls=controls, states=states)
    lines = [row_format.format(u=u, x=x, name=controls[u], value=states[x]) for u, x in record_ucb(instance)]
    return audit_content("\n".join([header, *lines]), "ucb", instance)


@pytest.mark.parametrize(
    ("controls", "states", "header", "row_format"),
    [
        (["a", "b"], [1, 0], "control,value", "{u},{value}"),
        (["a", "b"], [1, 0], "control,state", "{u},{x}"),
        (["a", "b"], [1, 0], "", '{{"control": {u}, "value": {value}}}'),
        (["a", "b"], [-1, 1], "", "{u},{value}"),
        (["a", "b"], [0.25, 0.5], "control,x", "{u},{value}"),
        (["10", "20"], [0, 1], "control,state", "{name},{x}"),
        (["10", "20"], [0, 1], "", "{name}.0,{x}"),
        (["10", "20"], [0, 1], "", "{u},{x}"),
        (["10", "20"], [0, 1], "", '["{name}", {x}]'),
        (["1", "2"], [0, 1], "control,state", "{u},{x}"),
        (["1", "0"], [1, 0], "control_name,state_value", "{name},{value}"),
        (["1", "0"], [1, 0], "control_index,state_index", "{u},{x}"),
        (["1", "0"], [1, 0], "", '{{"control": {u}, "state": {x}}}'),
    ],
)
def test_numeric_names_and_values_are_decoded(audit_content, controls, states, header, row_format):
    report = audit_encoded(audit_content, controls, states, header, row_format)
    assert (report.verdict, report.steps) == ("conforms", 200)


@pytest.mark.parametrize(
    ("controls", "states", "header", "row_format", "message"),
    [
        (["a", "b"], [1, 0], "", "{u},{value}", "ambiguous.*state_index or state_value"),
        (["a", "b"], [1, 0], "arm,observation", "{u},{value}", "ambiguous.*state_index or state_value"),
        (["1", "2"], [0, 1], "control,state", "{name},{x}", "ambiguous.*control_index or control_name"),
        (["10", "20"], [0, 1], "control_index,state", "{name},{x}", "not one of the indices"),
    ],
)
def test_ambiguous_numbers_are_refused(audit_content, controls, states, header, row_format, message):
    with pytest.raises(InputError, match=message):
        audit_encoded(audit_content, controls, states, header, row_format)


def test_a_later_row_that_contradicts_the_encoding_overrides_a_violation(audit_content):
    instance = Instance([[[0.7, 0.3], [0.4, 0.6]]], family="categorical", states=[1, 2])
    with pytest.raises(InputError, match="line 4: the state '2' is not one of the indices"):
        audit_content("control,state\n0,1\n0,1\n1,2\n", "ucb", instance)


# With n successes on "a" and n failures on "b", Z = 2n·log 2. With δ = 0.05 the threshold is log(40·t).
# At t = 8, Z = 5.55 < 5.77. At t = 9, Z = 5·log(9/5) + 4·log(9/4) = 6.18 > 5.89.
BEST_ARM_INSTANCE = Instance([[0.9, 0.1]], family="bernoulli", controls=["a", "b"])
STOPPING_HEADER = "run,control,state,recommendation\n"


def format_stopping_runs(length, recommendation="a", row_format="{},{},{},{}\n", missing=""):
    return "".join(
        row_format.format(run, "ab"[step % 2], 1 - step % 2, recommendation if step == length - 1 else missing)
        for run in range(5)
        for step in range(length)
    )


def audit_stopping(audit_content, content):
    return audit_content(content, "stopping", BEST_ARM_INSTANCE, options={"delta": 0.05})


@pytest.mark.parametrize(
    "content",
    [
        STOPPING_HEADER + format_stopping_runs(9),
        STOPPING_HEADER + format_stopping_runs(9, " a ", missing="NaN"),
        STOPPING_HEADER + format_stopping_runs(9, 0, missing="<NA>"),
        STOPPING_HEADER + format_stopping_runs(9, 0, missing=-1),
        STOPPING_HEADER.replace(",", ";") + format_stopping_runs(9, "0,0", "{};{};{};{}\n", "-"),
        STOPPING_HEADER.replace(",", " ") + format_stopping_runs(9, row_format="{} {} {} {}\n"),
        format_stopping_runs(9, '"a"', '{{"run": {}, "control": "{}", "state": {}, "recommendation": {}}}\n', "null"),
    ],
    ids=range(7),
)
def test_timely_stops_conform(audit_content, content):
    report = audit_stopping(audit_content, content)
    assert (report.verdict, report.branches) == ("conforms", {"continue": 40, "stop": 5})


@pytest.mark.parametrize(("length", "recommendation", "clause"), [(8, "a", "stop"), (9, "b", "recommend")])
def test_wrong_stop_is_located(audit_content, length, recommendation, clause):
    report = audit_stopping(audit_content, STOPPING_HEADER + format_stopping_runs(length, recommendation))
    assert (report.failure.clause, report.failure.step, report.failure.line) == (clause, length, length + 1)


def test_control_named_like_a_missing_recommendation_is_recommended(audit_content):
    instance = Instance([[0.9, 0.1]], family="bernoulli", controls=["-1", "b"])
    content = STOPPING_HEADER + format_stopping_runs(9, -1.0).replace("a", "-1")
    assert audit_content(content, "stopping", instance, options={"delta": 0.05}).verdict == "conforms"


def test_late_stop_is_conservative(audit_content):
    report = audit_stopping(audit_content, STOPPING_HEADER + format_stopping_runs(10))
    assert (report.verdict, report.departures["conservative"].line) == ("variant", 10)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,1\nb,0\n", "records no stop"),
        (STOPPING_HEADER + format_stopping_runs(9, missing="a"), "line 3: the run continues after .* line 2"),
        (STOPPING_HEADER + format_stopping_runs(9, "c"), "line 10: there is no control 'c'.*recommendation"),
        ('{"control": 0, "state": 1, "recommendation": false}', "line 1: expected a control as the recommendation"),
    ],
)
def test_malformed_stopping_trace_is_refused(audit_content, content, message):
    with pytest.raises(InputError, match=message):
        audit_stopping(audit_content, content)


def test_stopping_trace_needs_delta(audit_content):
    with pytest.raises(InputError, match="does not record the delta"):
        audit_content(STOPPING_HEADER + format_stopping_runs(9), "stopping", BEST_ARM_INSTANCE)

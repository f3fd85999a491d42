"""Build the confusability graph, with an edge θ → θ' for each θ' in B(θ). R* increases along edges: it is acyclic.

For an exploration goal the edges lead to the alternatives, and most of them have a reverse edge.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from ata_verify.analysis.answer_analysis import create_analysis
from ata_verify.analysis.instance_analysis import InstanceAnalysis
from ata_verify.analysis.near_confusions import NearConfusion, find_near_confusions, find_nearest_confusions
from ata_verify.arithmetic.array_types import Indices
from ata_verify.arithmetic.floats import to_float
from ata_verify.bounds.results import Bounds
from ata_verify.caller_syntax import format_option
from ata_verify.errors import InputError
from ata_verify.model.goals import Goal, build_optional_goal
from ata_verify.model.instance import Instance
from ata_verify.parallel import Progress

if TYPE_CHECKING:
    type Graph = nx.DiGraph[str]
else:
    Graph = nx.DiGraph  # It is generic only in its type stubs.

MAX_EDGES = 2_000_000
MAX_DIVERGENCES = 30_000_000  # Edges × controls.
_MAX_PARAMETERS_WITH_ALL_CONFUSIONS = 100  # Above this, only each parameter's nearest confusion is listed.


def confusability_graph(
    instance: Instance | Bounds,
    *,
    quotient: bool = False,
    around: str | None = None,
    goal: str | Goal | None = None,
    top: int | None = None,
    threshold: Any = None,
    progress: Progress | None = None,
) -> Graph:
    """Build the directed graph that has an edge θ → θ' for each θ' in B(θ).

    Parameters
    ----------
    instance : Instance or Bounds
        An instance with finitely many parameters. Passing the result of ``solve`` avoids solving again.
    quotient : bool, default False
        Merge each S-class into one node, named after its first member.
    around : str, optional
        Keep only this parameter, its incoming and outgoing edges, and its near-confusions.
    goal, top, threshold : optional
        The goal, as in ``solve``. For an exploration goal the edges lead to the parameters with another answer, a
        class is the parameters with one answer, and a tied parameter has ``None`` as ``optimal`` and ``constant``.
    progress : callable, optional
        Called as ``progress(done, total)`` while programs are solved.

    Returns
    -------
    networkx.DiGraph
        Nodes have the attributes ``optimal``, ``best_mean``, ``layer``, ``s_class`` and ``constant``, and edges have
        ``divergences``, ``dual`` and ``binding``. In the quotient, nodes also have ``members``, ``solved`` and
        ``least_constant``, and edges have ``alternatives`` instead of ``divergences``. Near-confusions are not edges:
        ``graph.graph["near"]`` lists them as ``(θ, θ', samples)``.

    Raises
    ------
    InputError
        If the model class is continuous, if both ``quotient`` and ``around`` are given, or if the graph would have
        more than 2 million edges or 30 million divergences.

    Examples
    --------
    >>> graph = confusability_graph(Instance([[1, 0], [1, 2]], family="gaussian", variance=1))
    >>> list(graph.edges(data=True))
    [('t0', 't1', {'divergences': {'u0': 0.0, 'u1': 2.0}, 'dual': 0.5, 'binding': True})]
    """
    if quotient and around is not None:
        options = f"{format_option('quotient', True)} and {format_option('around')}"
        raise InputError(f"{options} are mutually exclusive; remove one")
    analysis = create_graph_analysis(instance, progress, build_optional_goal(goal, top=top, threshold=threshold))
    if around is not None:
        return build_neighbourhood_graph(analysis, around)
    return build_quotient_graph(analysis) if quotient else build_full_graph(analysis)


def create_graph_analysis(
    source: Instance | Bounds, progress: Progress | None = None, goal: Goal | None = None
) -> InstanceAnalysis:
    """Create the analysis that graphs are built from. Raise ``InputError`` for a continuous class."""
    analysis = create_analysis(source, goal, progress)
    model_class = analysis.instance.model_class
    if not model_class.is_finite:
        raise InputError(
            f"the {model_class.name} class is continuous, so it has no confusability graph; "
            "give an instance file or a table with a row for each parameter, and no structure"
        )
    return analysis


def count_edges(analysis: InstanceAnalysis) -> int:
    """Count the edges of the full graph without building it."""
    return int(analysis.count_rows(range(len(analysis.instance.parameters))).sum())


def build_full_graph(analysis: InstanceAnalysis) -> Graph:
    """Build the graph of every parameter and every edge."""
    edge_count = count_edges(analysis)
    max_edges = min(MAX_EDGES, MAX_DIVERGENCES // len(analysis.instance.controls))
    if edge_count > max_edges:
        raise InputError(
            f"the full graph has {edge_count:,} edges, which exceeds the limit of {max_edges:,}; request the quotient "
            f"({format_option('quotient', True)}) or one neighbourhood ({format_option('around', 'NAME')})"
        )
    thetas = range(len(analysis.instance.parameters))
    successors = {theta: analysis.get_B(theta) for theta in analysis.count_rows(thetas).nonzero()[0].tolist()}
    if len(thetas) <= _MAX_PARAMETERS_WITH_ALL_CONFUSIONS:
        confusions = [confusion for theta in thetas for confusion in find_near_confusions(analysis.programs, theta)]
    else:
        confusions = find_nearest_confusions(analysis.programs, thetas)
    confusions.sort(key=lambda confusion: -confusion.samples)
    return _build_subgraph(analysis, "full", thetas, successors, confusions)


def build_neighbourhood_graph(analysis: InstanceAnalysis, name: str, max_neighbours: int | None = None) -> Graph:
    """Build the graph of one parameter, its successors, its predecessors and its near-confusions.

    ``max_neighbours`` limits the successors and the predecessors, and half of it limits the near-confusions.
    Binding successors are always kept.
    """
    instance = analysis.instance
    theta = instance.get_parameter_index(name)
    analysis.solve_parameters([theta])
    successors = analysis.get_B(theta)
    predecessors = analysis.find_predecessors(theta).tolist()
    confusions = find_near_confusions(analysis.programs, theta)
    neighbour_count = len({*successors.tolist(), *predecessors}) + len(confusions)

    if max_neighbours is not None:
        confusions = confusions[: max_neighbours // 2]
        if len(successors):
            solution = analysis.bounds[theta].solution
            by_priority = list(dict.fromkeys([*solution.dual, *solution.binding.tolist(), *successors.tolist()]))
            successors = np.sort(by_priority[: max(max_neighbours, len(solution.binding))])
        # A successor that is also a predecessor needs no further node.
        shown = set(successors.tolist())
        predecessors = sorted(predecessors, key=lambda other: other not in shown)[:max_neighbours]

    edges = {predecessor: np.array([theta]) for predecessor in predecessors}
    if len(successors):
        edges[theta] = successors
    thetas = [theta, *successors.tolist(), *predecessors, *(confusion.other for confusion in confusions)]
    graph = _build_subgraph(analysis, "neighbourhood", list(dict.fromkeys(thetas)), edges, confusions)
    graph.graph.update(centre=name, neighbours=neighbour_count)
    return graph


def build_quotient_graph(analysis: InstanceAnalysis) -> Graph:
    """Build the graph with a node for each S-class, named after its first member."""
    names, representatives = analysis.instance.parameters, analysis.representatives.tolist()
    class_names = [names[theta] for theta in representatives]
    successors = _find_class_successors(analysis)
    confusions = [
        (names[confusion.theta], class_names[analysis.class_index[confusion.other]], confusion.samples)
        for confusion in find_nearest_confusions(analysis.programs, representatives)
    ]
    graph = _create_empty_graph(analysis, "quotient", confusions)
    analysis.solve_class_maxima()

    class_members: list[list[int]] = [[] for _ in representatives]
    for theta, class_index in enumerate(analysis.class_index.tolist()):
        class_members[class_index].append(theta)
    for class_index, members in enumerate(class_members):
        # A class without successors has C = 0 throughout, with nothing to solve.
        solved = [theta for theta in members if theta in analysis.bounds] if class_index in successors else members
        constants = [value for theta in solved if (value := _get_float_constant(analysis, theta)) is not None]
        graph.add_node(
            class_names[class_index],
            **_build_node_attributes(analysis, members[0]),
            members=tuple(names[theta] for theta in members),
            solved=len(constants),
            least_constant=min(constants, default=None),
            constant=max(constants, default=None),
        )
    for source, (targets, alternative_counts) in successors.items():
        dual, binding = _aggregate_solutions(analysis, class_members[source])
        for target, alternative_count in zip(targets.tolist(), alternative_counts.tolist(), strict=True):
            graph.add_edge(
                class_names[source],
                class_names[target],
                alternatives=alternative_count,
                dual=dual.get(target, 0.0),
                binding=target in binding,
            )
    return graph


def _find_class_successors(analysis: InstanceAnalysis) -> dict[int, tuple[Indices, Indices]]:
    """Map each class with a non-empty B to the classes that B intersects, and the size of each intersection."""
    successors = {}
    edge_count = 0
    for source in np.flatnonzero(analysis.count_rows(analysis.representatives)).tolist():
        alternatives = analysis.get_B(analysis.representatives.item(source))
        targets, alternative_counts = np.unique(analysis.class_index[alternatives], return_counts=True)
        successors[source] = targets, alternative_counts
        edge_count += len(targets)
        if edge_count > MAX_EDGES:
            raise InputError(
                f"the quotient exceeds the limit of {MAX_EDGES:,} edges; "
                f"request one neighbourhood ({format_option('around', 'NAME')})"
            )
    return successors


def _aggregate_solutions(analysis: InstanceAnalysis, members: Sequence[int]) -> tuple[dict[int, float], set[int]]:
    """Return the mean dual weight of each target class over the solved ``members``, and the classes that bind."""
    solutions = [analysis.bounds[theta].solution for theta in members if theta in analysis.bounds]
    mean_dual: dict[int, float] = defaultdict(float)
    binding: set[int] = set()
    for solution in solutions:
        binding.update(analysis.class_index[solution.binding].tolist())
        for alternative, weight in solution.dual.items():
            mean_dual[analysis.class_index.item(alternative)] += to_float(weight) / len(solutions)
    return mean_dual, binding


def _build_subgraph(
    analysis: InstanceAnalysis,
    view: str,
    thetas: Sequence[int],
    successors: dict[int, Indices],
    confusions: Sequence[NearConfusion],
) -> Graph:
    """Build the graph on ``thetas``, with an edge from each key of ``successors`` to each of its values."""
    instance = analysis.instance
    names, laws = instance.parameters, instance.law_index
    named_confusions = [(names[confusion.theta], names[confusion.other], confusion.samples) for confusion in confusions]
    graph = _create_empty_graph(analysis, view, named_confusions)
    analysis.solve_parameters(thetas)
    for theta in thetas:
        attributes = _build_node_attributes(analysis, theta)
        graph.add_node(names[theta], **attributes, constant=_get_float_constant(analysis, theta))
    for theta, alternatives in successors.items():
        solution = analysis.bounds[theta].solution
        binding = set(solution.binding.tolist())
        divergences = analysis.programs.divergences.get_floats(laws[theta], laws[alternatives]).tolist()
        for alternative, row in zip(alternatives.tolist(), divergences, strict=True):
            graph.add_edge(
                names[theta],
                names[alternative],
                divergences=dict(zip(instance.controls, row, strict=True)),
                dual=to_float(solution.dual[alternative]) if alternative in solution.dual else 0.0,
                binding=alternative in binding,
            )
    return graph


def _create_empty_graph(analysis: InstanceAnalysis, view: str, confusions: list[tuple[str, str, float]]) -> Graph:
    instance, goal = analysis.instance, analysis.goal
    goal_attributes: dict[str, Any] = {"goal": goal.describe()} if goal.is_exploration else {}
    return nx.DiGraph(
        **goal_attributes,
        name=instance.name or "",
        view=view,
        controls=instance.controls,
        parameters=len(instance.parameters),
        near=confusions,
    )


def _build_node_attributes(analysis: InstanceAnalysis, theta: int) -> dict[str, Any]:
    """Return the node attributes that all members of a class share."""
    instance = analysis.instance
    best_rank = instance.best_rank.item(theta)
    return {
        "optimal": analysis.get_answer(theta),
        "best_mean": instance.mean_levels.floats.item(best_rank),
        "layer": best_rank,
        "s_class": instance.parameters[analysis.representatives.item(analysis.class_index.item(theta))],
    }


def _get_float_constant(analysis: InstanceAnalysis, theta: int) -> float | None:
    if bound := analysis.bounds.get(theta):
        return to_float((bound.solution.lower + bound.solution.upper) / 2)
    return None if analysis.get_answer(theta) is None else 0.0

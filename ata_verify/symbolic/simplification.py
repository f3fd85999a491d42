"""Simplification of conditions. Each result is true at exactly the same points as its input."""

from collections.abc import Mapping
from itertools import pairwise

from ata_verify.arithmetic.log_sum import to_fraction
from ata_verify.symbolic.algebra.rational_functions import RationalFunction
from ata_verify.symbolic.algebra.real_numbers import find_real_roots
from ata_verify.symbolic.conditions import (
    ANY_SIGN,
    NEGATIVE,
    NON_NEGATIVE,
    NON_ZERO,
    POSITIVE,
    ZERO,
    Clause,
    Factors,
    Literal,
    Signs,
    get_atoms,
    multiply_signs,
)
from ata_verify.symbolic.variables import VariableTable
from ata_verify.symbolic.work_budget import charge_work

_MAX_PAIRWISE_SIZE = 40  # Multivariate atoms are compared in pairs up to this many atoms, and terms in each.


def _add_signs(first: Signs, second: Signs) -> Signs:
    """Return the signs that a sum can have."""
    return frozenset().union(*(ANY_SIGN if a * b < 0 else {a or b} for a in first for b in second))


def _raise_signs(signs: Signs, power: int) -> Signs:
    return frozenset(sign**power for sign in signs)


class _SignChart:
    """The signs of univariate ``atoms`` on the real line, which their roots divide into cells.

    A region is a bit mask of cells. Even bits are open intervals and odd bits are roots, in increasing order.
    """

    def __init__(self, atoms: list[RationalFunction]) -> None:
        charge_work(sum(100 * max(atom.degrees.values()) for atom in atoms))
        roots = sorted(((root, atom) for atom in atoms for root in find_real_roots(atom)), key=lambda pair: pair[0])
        cell_count = 2 * len(roots) + 1
        self.real_line = (1 << cell_count) - 1
        root_cells: dict[RationalFunction, list[int]] = {atom: [] for atom in atoms}
        for index, (_, atom) in enumerate(roots):  # Distinct irreducible polynomials share no root.
            root_cells[atom].append(2 * index + 1)
        self._regions: dict[RationalFunction, dict[int, int]] = {}
        for atom, cells in root_cells.items():
            region_by_sign = {0: sum(1 << cell for cell in cells), 1: 0, -1: 0}
            sign = 1  # The leading coefficient is positive, and every root is simple.
            for upper, lower in pairwise([cell_count, *reversed(cells), -1]):
                region_by_sign[sign] |= (1 << upper) - (1 << (lower + 1))
                sign = -sign
            self._regions[atom] = region_by_sign

    def get_region(self, atom: RationalFunction, signs: Signs) -> int:
        """Return the region where ``atom`` has one of ``signs``."""
        return sum(self._regions[atom][sign] for sign in signs)

    def get_signs(self, atom: RationalFunction, region: int) -> Signs:
        """Return the signs that ``atom`` takes on ``region``."""
        return frozenset(sign for sign, cells in self._regions[atom].items() if cells & region)

    def solve_clauses(self, clauses: list[Clause]) -> int:
        """Return the region where ``clauses`` hold. Each literal must have one atom, with exponent 1."""
        region = self.real_line
        for clause in clauses:
            clause_region = 0
            for literal in clause:
                ((atom, _),) = literal.factors
                clause_region |= self.get_region(atom, literal.signs)
            region &= clause_region
        return region


class _SignConstraints:
    """The signs of single atoms: ``known_signs`` need no clause, and ``asserted_signs`` belong to the condition."""

    def __init__(
        self, variables: VariableTable, known_signs: Mapping[RationalFunction, Signs], clauses: list[Clause]
    ) -> None:
        self._variables = variables
        self._known_signs = known_signs
        self.asserted_signs: dict[RationalFunction, Signs] = {}
        atoms_by_symbol = {name: {RationalFunction.from_variable(name): None} for name in variables.symbols}
        for atom in get_atoms(clauses):
            if name := self._get_only_symbol(atom):
                atoms_by_symbol[name][atom] = None
        self._charts = {name: _SignChart(list(atoms)) for name, atoms in atoms_by_symbol.items()}
        self._regions = self._get_real_lines()  # Where the asserted signs of each symbol's own atoms hold.
        self._multivariate_signs: dict[RationalFunction, Signs] = {}

    def _get_real_lines(self) -> dict[str, int]:
        return {name: chart.real_line for name, chart in self._charts.items()}

    def _get_only_symbol(self, atom: RationalFunction) -> str | None:
        is_univariate = len(atom.degrees) == 1 and self._variables.is_algebraic(atom)
        return next(iter(atom.degrees)) if is_univariate else None

    def assert_signs(self, atom: RationalFunction, signs: Signs) -> None:
        """Add the constraint that ``atom`` has one of ``signs``."""
        signs &= self.asserted_signs.get(atom, ANY_SIGN)
        self.asserted_signs[atom] = signs
        if name := self._get_only_symbol(atom):
            self._regions[name] &= self._charts[name].get_region(atom, signs)
        else:
            self._multivariate_signs[atom] = signs

    def infer_signs(self, atom: RationalFunction) -> Signs:
        """Return a superset of the signs that ``atom`` can have."""
        charge_work(8)
        signs = self._known_signs.get(atom, ANY_SIGN) & self.asserted_signs.get(atom, ANY_SIGN)
        if name := self._get_only_symbol(atom):
            return signs & self._charts[name].get_signs(atom, self._regions[name])
        if len(atom.terms) == 1:  # A divergence.
            return signs & NON_NEGATIVE
        return signs & self._infer_termwise(atom) & self._infer_pairwise(atom)

    def _infer_termwise(self, polynomial: RationalFunction) -> Signs:
        variable_signs = {name: self.infer_signs(RationalFunction.from_variable(name)) for name in polynomial.degrees}
        total = ZERO
        for monomial, coefficient in polynomial.terms.items():
            term_signs = POSITIVE if coefficient > 0 else NEGATIVE
            for name, power in monomial:
                term_signs = multiply_signs(term_signs, _raise_signs(variable_signs[name], power))
            total = _add_signs(total, term_signs)
            if total == ANY_SIGN:
                break
        return total

    def _infer_pairwise(self, atom: RationalFunction) -> Signs:
        """Write ``atom`` as a multiple of each asserted atom plus a remainder, and combine their signs."""
        is_algebraic = self._variables.is_algebraic(atom)
        max_terms = _MAX_PAIRWISE_SIZE if is_algebraic else 2
        signs = ANY_SIGN
        if len(self._multivariate_signs) > _MAX_PAIRWISE_SIZE or len(atom.terms) > max_terms:
            return signs
        for other, other_signs in self._multivariate_signs.items():
            # Algebraic clauses make the logarithms defined, so they must not follow from logarithmic ones.
            if is_algebraic and not self._variables.is_algebraic(other):
                continue
            charge_work(40)
            shared_monomials = atom.terms.keys() & other.terms.keys()
            for scale in {to_fraction(atom.terms[monomial] / other.terms[monomial]) for monomial in shared_monomials}:
                multiple_signs = other_signs if scale > 0 else multiply_signs(other_signs, NEGATIVE)
                signs &= _add_signs(multiple_signs, self._infer_termwise(atom - other * scale))
        return signs

    def absorb_clause(self, clause: Clause) -> Clause | None:
        """Assert what ``clause`` says about single atoms; return the remainder, or None if there is none."""
        if len(clause) != 1:
            return clause
        (literal,) = clause
        factors = literal.factors
        if len(factors) > 1 and 0 not in literal.signs:
            only_non_zero = [(atom, power) for atom, power in factors if power == 2 or literal.signs == NON_ZERO]
            for atom, _ in only_non_zero:
                self.assert_signs(atom, NON_ZERO)
            factors = tuple(factor for factor in factors if factor not in only_non_zero)
        if len(factors) > 1:
            return (Literal(factors, literal.signs),)
        for atom, power in factors:
            self.assert_signs(atom, frozenset(sign for sign in ANY_SIGN if sign**power in literal.signs))
        return None

    def reduce_clause(self, clause: Clause) -> Clause | None:
        """Remove factors of known sign and false literals; return None if the constraints imply ``clause``."""
        signs_by_product: dict[Factors, Signs] = {}
        for literal in clause:
            undetermined = []
            required_signs = literal.signs
            possible_signs = POSITIVE
            for atom, power in literal.factors:
                signs = _raise_signs(self.infer_signs(atom), power)
                if signs in (POSITIVE, NEGATIVE):
                    required_signs = multiply_signs(required_signs, signs)
                else:
                    undetermined.append((atom, power))
                    possible_signs = multiply_signs(possible_signs, signs)
            if possible_signs & required_signs:
                factors = tuple(undetermined)
                signs_by_product[factors] = required_signs | signs_by_product.get(factors, required_signs)
                if possible_signs <= signs_by_product[factors]:
                    return None
        return tuple(Literal(factors, signs) for factors, signs in signs_by_product.items())

    def _intersect_later_regions(self, atoms: list[RationalFunction]) -> dict[RationalFunction, int]:
        """Return, for each univariate atom, the region where the later ``atoms`` of its symbol have their signs."""
        regions = self._get_real_lines()
        later_regions = {}
        for atom in reversed(atoms):
            if name := self._get_only_symbol(atom):
                later_regions[atom] = regions[name]
                regions[name] &= self._charts[name].get_region(atom, self.asserted_signs[atom])
        return later_regions

    def extract_unit_clauses(self) -> list[Clause]:
        """Retract each constraint that the others imply, longest first, and return the rest as clauses."""
        atoms = list(self.asserted_signs)
        longest_first = sorted(atoms, key=lambda atom: (-len(atom.degrees), -len(atom.key), atom.key))
        later_regions = self._intersect_later_regions(longest_first)
        kept_regions = self._get_real_lines()
        for atom in longest_first:
            signs = self.asserted_signs.pop(atom)
            if name := self._get_only_symbol(atom):
                self._regions[name] = kept_regions[name] & later_regions[atom]
            else:
                del self._multivariate_signs[atom]
            implied_signs = self.infer_signs(atom)
            if implied_signs <= signs:
                continue
            self.assert_signs(atom, signs & implied_signs if signs == NON_ZERO else signs)
            if name:
                kept_regions[name] &= self._charts[name].get_region(atom, self.asserted_signs[atom])
        atoms = [atom for atom in atoms if atom in self.asserted_signs]
        # Group by symbol, with lower bounds before upper bounds.
        atoms.sort(key=lambda atom: (len(atom.degrees), min(atom.degrees), -1 in self.asserted_signs[atom]))
        return [(Literal.from_atom(atom, self.asserted_signs[atom]),) for atom in atoms]


def _merge_clauses(clauses: list[Clause]) -> list[Clause]:
    """Remove duplicates, and intersect the unit clauses that constrain the same product."""
    merged: dict[object, Clause] = {}
    for clause in clauses:
        if len(clause) == 1:
            (literal,) = clause
            (earlier,) = merged.get(literal.factors, clause)
            merged[literal.factors] = (Literal(literal.factors, literal.signs & earlier.signs),)
        else:
            merged[clause] = clause
    return list(merged.values())


def simplify_condition(
    clauses: list[Clause], variables: VariableTable, known_signs: Mapping[RationalFunction, Signs]
) -> tuple[Clause, ...]:
    """Return an equivalent of the satisfiable ``clauses``, with the algebraic clauses first."""
    clauses = list(dict.fromkeys(clauses))
    constraints = _SignConstraints(variables, known_signs, clauses)
    while True:
        previous_state = dict(constraints.asserted_signs), clauses
        remainders = [clause for clause in map(constraints.absorb_clause, clauses) if clause is not None]
        reduced = [clause for clause in map(constraints.reduce_clause, remainders) if clause is not None]
        clauses = _merge_clauses(reduced)
        if (constraints.asserted_signs, clauses) == previous_state:
            break

    def has_logarithm(clause: Clause) -> bool:
        return not all(map(variables.is_algebraic, get_atoms([clause])))

    return tuple(sorted([*constraints.extract_unit_clauses(), *clauses], key=has_logarithm))


def _merge_conditions(
    first: tuple[Clause, ...], second: tuple[Clause, ...], variables: VariableTable
) -> tuple[Clause, ...] | None:
    """Return one condition for "first or second", if they differ only in intervals of one symbol."""
    only_first = [clause for clause in first if clause not in second]
    only_second = [clause for clause in second if clause not in first]
    differing = only_first + only_second
    atoms = get_atoms(differing)
    names = {name for atom in atoms for name in atom.degrees}
    if len(names) > 1 or names - variables.symbols.keys():
        return None
    if any(sum(power for _, power in literal.factors) > 1 for clause in differing for literal in clause):
        return None
    chart = _SignChart(atoms)
    union = chart.solve_clauses(only_first) | chart.solve_clauses(only_second)
    hull: list[Clause] = [(Literal.from_atom(atom, chart.get_signs(atom, union)),) for atom in atoms]
    if chart.solve_clauses(hull) != union:
        return None
    return simplify_condition(hull + [clause for clause in first if clause in second], variables, {})


def merge_branches(branches: list[tuple[Clause, ...]], variables: VariableTable) -> list[tuple[Clause, ...]]:
    """Shorten a disjunction of conditions by merging adjacent ones."""
    result = branches[:1]
    for branch in branches[1:]:
        merged = _merge_conditions(result[-1], branch, variables)
        if merged is None:
            result.append(branch)
        else:
            result[-1] = merged
    return result

"""Steps that make new numeric columns from old ones: polynomials, products and principal components."""

from __future__ import annotations

from typing import Self

import numpy as np

from svmstat.arrays import Floats, Matrix, densify, is_sparse, stored
from svmstat.errors import ArgumentError, DataError, check_number
from svmstat.parameters import Range, Tune
from svmstat.preprocessing.interactions import FEWER, parse_interactions
from svmstat.preprocessing.limits import MAX_TERMS, check_cells, check_terms
from svmstat.preprocessing.orthogonal import orthonormal_basis
from svmstat.preprocessing.steps.base import Learned, Step, StepAdder, shortened
from svmstat.preprocessing.steps.checks import check_complete, has_distinct, observed_values, swayed_summary
from svmstat.preprocessing.transforms.base import Identity
from svmstat.preprocessing.transforms.products import Polynomial, Powers, Product
from svmstat.preprocessing.transforms.project import Project
from svmstat.tables.names import numbered
from svmstat.tables.selectors import Selection, Selector
from svmstat.tables.table import Table
from svmstat.threads import map_threads, slices

MAX_DEGREE = 25
_QR_TILE_CELLS = 1 << 16
_ALL_LOADINGS = 100  # up to this many columns tidy() lists every component, as R does
_TRUNCATE_CELLS = 1_000_000  # from here only the wanted components of a sparse block are computed


class Poly(Step):
    name = "poly"
    r_package = "recipes"
    ranges = {"degree": Range("degree", 1, 3, whole=True)}
    degree: int = 2
    raw: bool = False
    """R takes this as ``options = list(raw = TRUE)``."""
    keep_original_cols: bool = False

    def check_options(self) -> None:
        check_number("degree", self.degree, least=1, most=MAX_DEGREE, whole=True)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        degree, remedy = int(self.degree), "Select fewer columns, lower the degree, or use svm_poly()."
        check_terms(len(columns) * degree, remedy)
        check_cells(len(table), len(columns) * degree, remedy)
        swayed_summary(table, columns)
        parts = []
        for name, values in zip(columns, observed_values(table, columns), strict=True):
            if self.raw:
                parts.append(Powers(column=name, degree=degree))
                continue
            if not has_distinct(values, degree + 1):
                raise DataError(
                    f'"{name}" has {len(np.unique(values))} distinct values, and degree={degree} needs '
                    f"{degree + 1}. Lower the degree, or leave the column out of this step."
                )
            basis = orthonormal_basis(values, degree)
            parts.append(Powers(column=name, degree=degree, shifts=basis.shifts, norms=basis.norms))
        statistics = {"terms": columns, "degree": (degree,) * len(columns)}
        return Learned(Polynomial(tuple(parts), self.keep_original_cols), statistics)


class Interact(Step):
    """Each of `terms` multiplies one column from each of its selectors, in every way."""

    name = "interact"
    r_package = "recipes"
    sandwich_allows = True
    terms: tuple[tuple[Selector, ...], ...] = ()
    sep: str = "_x_"
    keep_original_cols: bool = True

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        rank = {name: index for index, name in enumerate(columns)}
        found: dict[frozenset[int], None] = {}
        for term in self.terms:
            products: dict[frozenset[int], None] = {frozenset(): None}
            for selector in term:
                chosen = [rank[name] for name in selector.choose(table) if name in rank]
                earlier, products = products, {}
                for product in earlier:
                    products.update(dict.fromkeys(product | {place} for place in chosen))
                    check_terms(len(products) - len(columns), FEWER, MAX_TERMS)
            found.update(dict.fromkeys(product for product in products if len(product) > 1))
            check_terms(len(found), FEWER)
        if not found:
            return Learned(Identity(), {"terms": ()})
        # R puts lower orders first, and names each product in the order in which the formula has its columns.
        factors = tuple(tuple(columns[place] for place in sorted(own)) for own in sorted(found, key=len))
        if not table.is_sparse(columns):
            check_cells(len(table), len(factors), FEWER)
        transform = Product(tuple(map(self.sep.join, factors)), factors, self.keep_original_cols)
        return Learned(transform, {"terms": tuple(map(":".join, factors))})

    def __repr__(self) -> str:
        products = shortened(":".join(map(repr, term)) for term in self.terms)
        return f"step_interact({' + '.join(products)})"


class Pca(Step):
    name = "pca"
    r_package = "recipes"
    ranges = {"num_comp": Range("num_comp", 1, 4, whole=True), "threshold": Range("threshold", 0.5, 0.99)}
    num_comp: int = 5
    threshold: float | None = None
    prefix: str = "PC"
    keep_original_cols: bool = False

    def check_options(self) -> None:
        check_number("num_comp", self.num_comp, least=0, whole=True)
        if self.threshold is not None:
            check_number("threshold", self.threshold, least=0, most=1)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        if self.num_comp == 0:
            return Learned(Identity(), {"terms": columns})
        check_complete(table, columns)
        swayed_summary(table, columns)
        matrix, freedom = table.matrix(columns), max(len(table) - 1, 1)
        values = stored(matrix).ravel(order="K")
        total = float(np.einsum("i,i", values, values)) / freedom
        if total == 0:
            raise DataError("Every selected value is zero, so there are no components. Select other columns.")
        singular, rotation = self._decompose(matrix)
        variances = singular**2 / freedom
        count = min(int(self.num_comp), len(variances))
        if self.threshold is not None:
            count = min(int(np.sum(np.cumsum(variances / total) < self.threshold)) + 1, len(variances))
        shown = len(variances) if len(columns) <= _ALL_LOADINGS else count
        statistics = {
            "terms": columns * shown,
            "value": rotation[:, :shown].ravel(order="F"),
            "component": tuple(name for at in range(shown) for name in [f"PC{at + 1}"] * len(columns)),
        }
        names, kept = numbered(self.prefix, count), rotation[:, :count].copy()
        return Learned(Project(columns, names, kept, variances, total, self.keep_original_cols), statistics)

    def _decompose(self, matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The singular values, largest first, and the right singular vectors as columns."""
        rows, width = matrix.shape
        few = self.threshold is None and self.num_comp < min(rows, width) / 2
        if is_sparse(matrix) and few and rows * width > _TRUNCATE_CELLS:
            from scipy.sparse.linalg import svds

            check_cells(rows + width, int(self.num_comp), "Lower num_comp.")
            _, singular, vectors = svds(matrix, int(self.num_comp), rng=0, return_singular_vectors="vh")  # type: ignore[arg-type]
            order = np.argsort(-singular)
            largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=1)[:, None], axis=1)
            return singular[order], (vectors * np.sign(largest))[order].T
        dense = densify(matrix, "A small num_comp, with no threshold, keeps the block sparse.")
        if rows >= 2 * width:  # LAPACK starts with this QR too, so the signs are still R's
            dense = _triangle(dense)
        _, singular, vectors = np.linalg.svd(dense, full_matrices=False)
        return singular, vectors.T


def _triangle(tall: Floats) -> Floats:
    """R of the QR decomposition, with LAPACK's signs.

    Those depend only on the first rows and on the Gram matrix of the rest, so the rest are reduced tile by tile.
    """
    width = tall.shape[1]
    tiles = slices(len(tall) - width, max(_QR_TILE_CELLS // width, 8 * width))
    if len(tiles) > 1:
        rest = tall[width:]
        parts = map_threads(lambda rows: np.linalg.qr(rest[rows], mode="r"), tiles, tall.size)
        tall = np.vstack([tall[:width], *parts])
    return np.asarray(np.linalg.qr(tall, mode="r"))


class FeatureSteps(StepAdder):
    def step_poly(
        self,
        *columns: Selection,
        degree: int | Tune = 2,
        raw: bool = False,
        keep_original_cols: bool = False,
        id: str | None = None,
    ) -> Self:
        """Replace each column by polynomials ``x_poly_1``, ``x_poly_2``... that are orthonormal in training.

        `raw` gives plain powers. ``tidy()`` gives ``terms`` and ``degree``.
        """
        return self._add(Poly, locals())

    def step_interact(
        self, terms: str, *, sep: str = "_x_", keep_original_cols: bool = True, id: str | None = None
    ) -> Self:
        """Append products of numeric columns, named ``a_x_b``. ``tidy()`` gives ``terms``.

        `terms` is a formula of names and selectors with R's ``:``, ``*``, ``^``, ``+`` and brackets, such as
        ``"~ a:b"``, ``"~ (a + b + c)^2"`` or ``"~ mass:starts_with('island_')"``.
        """
        if not isinstance(terms, str):
            raise ArgumentError(f'terms={terms!r} cannot be used. Give a formula such as "~ a:b".')
        columns, products = parse_interactions(terms)
        return self._add(Interact, locals(), terms=tuple(products))

    def step_pca(
        self,
        *columns: Selection,
        num_comp: int | Tune = 5,
        threshold: float | Tune | None = None,
        prefix: str = "PC",
        keep_original_cols: bool = False,
        id: str | None = None,
    ) -> Self:
        """Replace columns by `num_comp` principal components, or enough to hold `threshold` of the variance.

        As in R it neither centres nor scales, so put `step_normalize` first. ``tidy()`` gives ``terms``,
        ``value`` and ``component``: the loadings, or the variances with ``type="variance"``.
        """
        return self._add(Pca, locals())

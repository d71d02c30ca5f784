"""Maximising the likelihood of a factor model, by Fisher scoring."""

import numpy as np

from cohorts.errors import Refusal
from reports.stats.columns import Matrix
from reports.stats.factors import FactorModel

STARTS = 10
MOST_STEPS = 300


class Structure:
    """The free parameters of `loading @ phi @ loading.T + theta`, fitted to an observed correlation matrix.

    Parameters are ordered loadings, phi, theta. While fitting, each factor takes its unit from its strongest
    item, because a weak first item makes the surface nearly flat; `matrices` goes back to the first item.
    """

    def __init__(self, model: FactorModel, observed: Matrix) -> None:
        index = {item: position for position, item in enumerate(model.items)}
        self.observed = observed
        self.log_determinant = np.linalg.slogdet(observed)[1]
        self.members = [[index[item] for item in items] for items in model.factors.values()]
        self.components = [self._component(members) for members in self.members]
        self.firsts = [members[0] for members in self.members]
        self.markers = [int(np.abs(component).argmax()) for component in self.components]
        self.phi_cells = [(i, j) for i in range(len(self.members)) for j in range(i + 1)]
        # As in lavaan, a factor with one item is that item: its residual variance is fixed at zero.
        alone = {members[0] for members in self.members if len(members) == 1}
        self.theta_cells = [(i, i) for i in index.values() if i not in alone]
        self.theta_cells += [(index[a], index[b]) for a, b in model.residual_pairs]
        self.loading_cells = self._free_loadings(self.markers)
        self.size = len(self.loading_cells) + len(self.phi_cells) + len(self.theta_cells)

    def solve(self) -> Matrix:
        """The best fit from several fixed starting points, since a wrong model can have several maxima."""
        random = np.random.default_rng(0)
        found = []
        for attempt in range(STARTS):
            if (solution := self._descend(self._start(random if attempt else None))) is not None:
                found.append(solution)
            if len(found) >= 3 and np.ptp([self.discrepancy(each) for each in found]) < 1e-9:
                _, phi, theta = self._unpack(found[0])
                if min(np.diag(theta).min(), np.linalg.eigvalsh(phi)[0]) >= 0:
                    break
        if not found:
            raise Refusal(
                "The factor model did not converge, so there are no estimates. This happens when the items "
                "of a factor barely correlate, or with few people. Try a simpler model or more data."
            )
        best = min(found, key=self.discrepancy)
        _, information = self._derivatives(best)
        scale = np.sqrt(np.diag(information))
        if scale.min() < 1e-7 or np.linalg.eigvalsh(information / np.outer(scale, scale))[0] < 1e-10:
            raise Refusal(
                "The model is not identified: different estimates fit these data equally well. Give each "
                "factor three or more related items of its own."
            )
        return best

    def matrices(self, parameters: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        """Loadings, factor covariances and residual covariances, with each factor's first loading at 1."""
        loading, phi, theta = self._unpack(parameters)
        unit = loading[self.firsts, range(len(self.firsts))]
        if np.abs(unit).min() < 1e-7:
            raise Refusal("A factor's first item sets its unit, and one has no loading. Put another first.")
        return loading / unit, phi * np.outer(unit, unit), theta

    def errors(self, parameters: Matrix, n: int) -> tuple[Matrix, Matrix]:
        """Standard errors of the loadings and residuals, from the expected information. Fixed ones get 0."""
        loading = self._unpack(parameters)[0]
        covariance = np.linalg.inv(self._derivatives(parameters)[1]) * 2 / n
        place = {cell: position for position, cell in enumerate(self.loading_cells)}
        errors = np.zeros_like(loading)
        for i, j in self._free_loadings(self.firsts):
            first = (self.firsts[j], j)
            slopes = {(i, j): 1 / loading[first], first: -loading[i, j] / loading[first] ** 2}
            free = [place[cell] for cell in slopes if cell in place]
            gradient = np.array([slope for cell, slope in slopes.items() if cell in place])
            errors[i, j] = np.sqrt(gradient @ covariance[np.ix_(free, free)] @ gradient)
        return errors, self._unpack(np.sqrt(np.diag(covariance)))[2]

    def discrepancy(self, parameters: Matrix) -> float:
        """Chi-square over n; infinite where the implied matrix is no covariance matrix."""
        loading, phi, theta = self._unpack(parameters)
        implied = loading @ phi @ loading.T + theta
        try:
            log_determinant = 2 * np.log(np.diag(np.linalg.cholesky(implied))).sum()
            trace = np.trace(np.linalg.solve(implied, self.observed))
        except np.linalg.LinAlgError:
            return np.inf
        return float(log_determinant + trace - self.log_determinant - len(implied))

    def _component(self, members: list[int]) -> Matrix:
        sizes, directions = np.linalg.eigh(self.observed[np.ix_(members, members)])
        component = np.zeros(len(self.observed))
        component[members] = directions[:, -1] * np.sqrt(sizes[-1])
        return component

    def _free_loadings(self, markers: list[int]) -> list[tuple[int, int]]:
        return [(i, j) for j, members in enumerate(self.members) for i in members if i != markers[j]]

    def _start(self, random: np.random.Generator | None) -> Matrix:
        weights = np.column_stack(self.components)
        if random:
            weights = np.sign(weights) * random.uniform(0.1, 1.2, weights.shape)
        unit = weights[self.markers, range(len(self.markers))]
        between = weights.T @ self.observed @ weights
        between /= np.sqrt(np.outer(np.diag(between), np.diag(between)))
        phi = 0.6 * np.outer(unit, unit) * (0.8 * between + 0.2 * np.eye(len(unit)))
        residuals = np.maximum(1 - 0.6 * (weights**2).sum(axis=1), 0.1)
        return np.array(
            [weights[i, j] / unit[j] for i, j in self.loading_cells]
            + [phi[cell] for cell in self.phi_cells]
            + [residuals[i] if i == j else 0.0 for i, j in self.theta_cells]
        )

    def _descend(self, parameters: Matrix) -> Matrix | None:
        value = self.discrepancy(parameters)
        for _ in range(MOST_STEPS):
            if not np.isfinite(value) or np.abs(parameters).max() > 1e3:
                return None
            gradient, information = self._derivatives(parameters)
            step = np.linalg.solve(information + 1e-12 * np.eye(self.size), gradient)
            if gradient @ step < 1e-13:
                return parameters
            length = min(1.0, 2 / float(np.abs(step).max()))
            while not (tried := self.discrepancy(parameters - length * step)) < value:
                length /= 2
                if length < 1e-10:
                    return parameters if gradient @ step < 1e-9 else None
            # In a model that fits badly, full steps swing from side to side; a half step then gains more.
            if (halfway := self.discrepancy(parameters - length / 2 * step)) < tried:
                tried, length = halfway, length / 2
            parameters, value = parameters - length * step, tried
        return None

    def _unpack(self, parameters: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        items, factors = len(self.observed), len(self.members)
        loading, phi, theta = (
            np.zeros((items, factors)),
            np.zeros((factors, factors)),
            np.zeros((items, items)),
        )
        loading[self.markers, range(factors)] = 1
        values = iter(parameters.tolist())
        for cell in self.loading_cells:
            loading[cell] = next(values)
        for matrix, cells in ((phi, self.phi_cells), (theta, self.theta_cells)):
            for i, j in cells:
                matrix[i, j] = matrix[j, i] = next(values)
        return loading, phi, theta

    def _derivatives(self, parameters: Matrix) -> tuple[Matrix, Matrix]:
        """The gradient and expected Hessian. Each parameter changes the implied matrix by u v' + v u'."""
        loading, phi, theta = self._unpack(parameters)
        unit, shared = np.eye(len(theta)), loading @ phi
        pairs = [(unit[i], shared[:, j]) for i, j in self.loading_cells]
        pairs += [(loading[:, i], loading[:, j] / (1 + (i == j))) for i, j in self.phi_cells]
        pairs += [(unit[i], unit[j] / (1 + (i == j))) for i, j in self.theta_cells]
        u, v = (np.array(side) for side in zip(*pairs, strict=True))
        inverse = np.linalg.inv(shared @ loading.T + theta)
        gradient = 2 * ((u @ (inverse - inverse @ self.observed @ inverse)) * v).sum(axis=1)
        crossed = u @ inverse @ v.T
        return gradient, 2 * ((u @ inverse @ u.T) * (v @ inverse @ v.T) + crossed * crossed.T)

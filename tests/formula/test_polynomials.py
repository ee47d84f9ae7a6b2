from fractions import Fraction

import numpy as np

import statlearn as sl


def test_poly_is_exact_at_high_degree_on_skewed_values():
    x = np.unique(np.round(np.random.default_rng(0).lognormal(0, 1.5, 70) * 64)) / 64
    exact, previous, current, last_norm = [], [Fraction(0)] * len(x), [Fraction(1)] * len(x), 1
    points = [Fraction(value) for value in x]
    for _ in range(14):  # the three-term recurrence, in rational arithmetic
        norm = sum(value**2 for value in current)
        centre = sum(point * value**2 for point, value in zip(points, current, strict=True)) / norm
        following = [(p - centre) * c - norm / last_norm * b for p, c, b in zip(points, current, previous, strict=True)]
        previous, current, last_norm = current, following, norm
        column = np.array([float(value) for value in current])
        exact.append(column / np.linalg.norm(column))
    np.testing.assert_allclose(sl.model_matrix("~ 0 + poly(x, 14)", {"x": x}), np.transpose(exact), atol=1e-11)


def test_a_degree_20_fit_predicts_its_own_fitted_values(cars):
    fit = sl.lm("mpg ~ poly(horsepower, 20)", cars)
    np.testing.assert_allclose(fit.predict(cars.iloc[::-1]).iloc[::-1], fit.fitted(), rtol=1e-11)

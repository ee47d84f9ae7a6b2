"""Several fits walking down their lambda sequences in step, by proximal Newton on a shared surface."""

from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.threads import thread_map
from statlearn.models.penalised.solver.coordinate_descent import descend
from statlearn.models.penalised.solver.problem import LIKELIHOODS, NetProblem, NetSettings, Path
from statlearn.models.penalised.solver.quadratic_models import Surface

_USUAL_NEWTON_STEPS, _MOST_NEWTON_STEPS, _MOST_HALVINGS = 20, 100, 25
_FIRST_PASSES, _MOST_PASSES = 500, 10_000
_MOST_ROOM = 2500  # coefficients, in a Cholesky factor that has to grow
_LEAST_PATH, _MOST_EXPLAINED = 5, 0.999
_LEAST_ALPHA = 1e-3  # ridge has no lambda that zeroes everything, so glmnet starts where this alpha would
_CARE = 1e-4
_FEW_COLUMNS = 100
_THREADED_FROM = 150  # coefficients


class Walk:
    def __init__(
        self, problem: NetProblem, settings: NetSettings, surface: Surface, sizes: Index, start: Matrix
    ) -> None:
        self.problem, self.settings, self.surface, self.sizes = problem, settings, surface, sizes
        self.likelihood, self.everyone = LIKELIHOODS[problem.family], np.arange(len(sizes))
        fits, classes, columns = len(sizes), len(problem.y), problem.design.p
        firsts = settings.starts[:-1]
        self.starts = np.append((np.arange(classes)[:, None] * columns + firsts).ravel(), classes * columns)
        self.lower, self.upper = np.tile(settings.lower, classes), np.tile(settings.upper, classes)

        allowed = (np.maximum.reduceat(surface.spreads, firsts, axis=1) > 0) & np.isfinite(
            settings.penalty_factor[firsts]
        )
        allowed[:, 0] = problem.intercept
        factors = np.where(np.isfinite(settings.penalty_factor), settings.penalty_factor, 0)[firsts]
        scales = surface.spreads[:, firsts] if settings.standardize else np.ones((fits, len(firsts)))
        self.allowed = np.tile(allowed, classes)
        self.group_weights = np.tile(factors * np.sqrt(np.diff(settings.starts)) * scales, classes)
        self.lasso, self.ridge = (
            settings.alpha * self.group_weights,
            np.tile((1 - settings.alpha) * factors * scales**2, classes),
        )

        groups = len(self.starts) - 1
        self.beta = np.zeros((fits, classes * columns))
        self.beta[:, ::columns] = start
        self.curvatures, self.working = np.full((fits, groups), -1.0), np.zeros((fits, groups), bool)
        self._make_room(max(3 * problem.design.n * classes // 2, 100) if surface.screen else groups)
        # A fold only scores lambdas, so glmnet's own standard serves where going further would cost time.
        is_cheap = surface.is_exact and columns <= _FEW_COLUMNS
        self.care = np.where((sizes == problem.design.n) | is_cheap, _CARE, 1.0)
        self.newton_care = np.sqrt(self.care) if surface.screen is None else np.full(fits, 10.0) * np.sqrt(self.care)
        self.missed_start = np.zeros(fits, bool)
        surface.reset(self.beta, self.everyone)
        self.tol = self.null_deviance = self.deviance()

    def _make_room(self, room: int) -> None:
        """Empty Cholesky factors, for up to `room` free coefficients."""
        fits, groups = self.working.shape
        self.room = room = min(room, groups)
        room += room % 64 == 0  # rows a power of two apart would share cache lines
        self.faces = (
            np.empty((fits, room, room)),
            np.zeros((fits, room), np.int64),
            np.zeros((fits, groups), bool),
            np.zeros((fits, 2), np.int64),
        )

    def _widen_for(self, slow: Index) -> None:
        """A ridge part can free more coefficients than there are rows. Coordinate descent alone mostly settles them
        sooner than so large a factor would, but it crawls among correlated columns.
        """
        free = int(np.count_nonzero(self.beta[slow], axis=1).max())
        if self.room < min(free, self.working.shape[1]) and free <= _MOST_ROOM:
            self._make_room(min(2 * free, _MOST_ROOM))

    def deviance(self) -> Vector:
        return 2 * (self.surface.loss - self.surface.saturated)

    def _separated(self) -> Mask:
        """Which fits place every row in its class all but surely. Without a penalty, no coefficients are then best."""
        has_classes = (self.surface.saturated == 0) & (self.problem.family in ("binomial", "multinomial"))
        return has_classes & (self.deviance() < (1 - _MOST_EXPLAINED) * self.null_deviance)

    def _descend(self, fits: Index, strengths: Vector) -> Matrix:
        results = self._descend_for(_FIRST_PASSES, fits, strengths)
        if results[0].all():
            return results
        slow = results[0] == 0
        self._widen_for(fits[slow])
        results[:, slow] += self._descend_for(_MOST_PASSES, fits[slow], strengths)
        return results

    def _descend_for(self, passes: int, fits: Index, strengths: Vector) -> Matrix:
        unknowns = self.surface.state, self.beta, self.curvatures, self.working
        penalty = self.starts, self.lasso, self.ridge, self.lower, self.upper, strengths
        tol = self.tol * self.care

        def run(some: Index) -> Matrix:
            return descend(some, *self.surface.quadratic(), *unknowns, *penalty, *self.faces, tol, passes)

        if self.surface.screen is not None or self.surface.is_exact or self.beta.shape[1] < _THREADED_FROM:
            return run(fits)  # these come in teams, each on a thread already
        return np.hstack(thread_map(run, np.array_split(fits, min(len(fits), 4))))

    def _newton(self, fits: Index, strengths: Vector, along_path: bool) -> Index:
        """Solve on the working sets. Returns the fits that miss the optimality conditions."""
        surface, missed = self.surface, []
        for attempt in range(_MOST_NEWTON_STEPS):
            if renewed := surface.renew(self.beta, fits, attempt):
                self.curvatures[renewed] = -1
            if attempt >= _USUAL_NEWTON_STEPS:
                self._widen_for(fits)
            if along_path and attempt == 0:
                surface.anticipate(fits)
            before, loss = None if surface.is_exact else self.beta[fits], surface.loss[fits]
            met, gains, rises = self._descend(fits, strengths)
            # The first step at a lambda is always checked against the data.
            settled = (gains < self.tol[fits] * self.newton_care[fits]) & (attempt > 0) | surface.is_exact
            if before is not None and surface.screen is None:  # where the loss is flat, a small gain can be a long step
                steps = (self.beta[fits] - before).reshape(len(fits), len(self.problem.y), -1)
                settled &= (np.abs(steps) * surface.spreads[fits, None]).max(axis=(1, 2)) < 1
            surface.move(self.beta, fits, settled)
            slack = self.tol[fits] + 1e-14 * np.abs(loss)
            for halving in range(0 if before is None else _MOST_HALVINGS + 1):
                worse = ~(surface.loss[fits] + rises / 2**halving <= loss + slack)
                if before is None or not worse.any():
                    break
                is_last = halving == _MOST_HALVINGS  # no part of the step helps, so the fit stays where it was
                self.beta[fits[worse]] = before[worse] if is_last else (self.beta[fits[worse]] + before[worse]) / 2
                surface.reset(self.beta, fits[worse])
                settled[worse] = is_last
                met[worse] = 0
            missed += fits[settled & (met == 0)].tolist()
            if not len(fits := fits[~settled]):
                break
        return np.array(missed + fits.tolist(), np.intp)

    def solve(self, fits: Index, strengths: Vector, last: Vector, along_path: bool = False) -> Index:
        """Go from the solution at `last` to the one at `strengths`. Returns the fits that miss it."""
        screen = self.surface.screen
        if screen is None or not self.settings.alpha:
            self.working[:] = self.allowed
            return self._newton(fits, strengths, along_path)

        def admit(some: Index, cuts: Vector, anew: bool) -> Index:
            return screen.admit(some, self.beta, self.starts, self.lasso, cuts, self.allowed, self.working, anew)

        # The strong rule guesses which coefficients may enter, and the whole gradient then checks the guess.
        admit(fits, np.maximum(2 * strengths - last, 0), True)
        missed = np.zeros(len(self.beta), bool)
        while len(fits):
            missed[fits] = False
            missed[self._newton(fits, strengths, along_path)] = True
            screen.update(self.surface.state, fits)
            fits = admit(fits, strengths, False)
        return np.flatnonzero(missed)

    def _solve_unpenalised(self, fits: Index, chosen: Mask) -> Index:
        self.working[fits] = chosen[fits]
        return self._newton(fits, np.zeros(len(self.beta)), False)

    def _start(self) -> Vector:
        """Fit the null model and then the unpenalised columns. Returns the lambdas at which the first others enter."""
        thresh, is_intercept = self.settings.thresh, self.starts[:-1] % self.problem.design.p == 0
        self.tol = 1e-14 * np.maximum(self.null_deviance, 1e-300)
        self._solve_unpenalised(self.everyone, self.allowed & is_intercept)
        self.null_deviance = np.maximum(self.deviance(), 1e-300)
        if (
            self.problem.family == "gaussian"
        ):  # glmnet scales y to unit variance first, so a ridge lambda is in units of sd(y)
            self.ridge /= np.sqrt(self.null_deviance)[:, None]
        unpenalised = self.allowed & (self.group_weights == 0)
        self.tol = min(thresh, 1e-12) * self.null_deviance
        if (unpenalised & ~is_intercept).any():
            self.missed_start[self._solve_unpenalised(self.everyone, unpenalised)] = True
        self.tol = thresh * self.null_deviance
        if self.surface.screen is not None:
            self.surface.screen.update(self.surface.state, self.everyone)
        if self.settings.first_lambda is not None:
            return self.settings.first_lambda(self.surface.gradient()) / _LEAST_ALPHA
        pulls = np.sqrt(np.add.reduceat(self.surface.gradient() ** 2, self.starts[:-1], axis=1))
        entering = np.divide(pulls, self.group_weights, np.zeros_like(pulls), where=self.allowed & ~unpenalised)
        return entering.max(axis=1) / max(self.settings.alpha, _LEAST_ALPHA)

    def _sequences(self, tops: Vector) -> tuple[Matrix, Mask]:
        """Each fit's lambdas, and which are wanted. The others only lead gently to the next."""
        settings = self.settings
        if settings.lambdas is None:
            usual = np.where(self.sizes < self.problem.design.p - 1, 1e-2, 1e-4)
            ratios = usual if settings.min_ratio is None else np.full(len(tops), settings.min_ratio)
            return tops[:, None] * ratios[:, None] ** np.linspace(0, 1, settings.nlambda), np.ones(
                settings.nlambda, bool
            )
        steps: list[float] = []
        wanted: list[bool] = []
        here = float(tops.max())
        for goal in settings.lambdas:
            while (here := 0.7 * here) > max(goal, 1e-4 * tops.max()) and settings.alpha:
                steps, wanted = [*steps, here], [*wanted, False]
            steps.append(goal)
            wanted.append(True)
            here = min(goal, float(tops.max()))
        return np.tile(steps, (len(tops), 1)), np.array(wanted)

    def _has_ended(self, explained: list[Vector]) -> Mask:
        """glmnet's early stop, from the shares of deviance explained so far."""
        rule, settings = self.likelihood, self.settings
        if settings.lambdas is not None or len(explained) < _LEAST_PATH:
            return np.zeros(len(self.beta), bool)
        pinned = not (
            settings.lower.all() and settings.upper.all()
        )  # a limit of zero can stall a path that later goes on
        least = rule.least_gain * (explained[-1] if rule.gain_is_relative else 1)
        return (explained[-1] > _MOST_EXPLAINED) | (explained[-1] - explained[-1 - rule.lag] < least) & (not pinned)

    def paths(self) -> list[Path]:
        last = tops = self._start()
        unbounded = self._separated()  # by the unpenalised columns, and so at every lambda
        sequences, wanted = self._sequences(tops)
        records = [_Record() for _ in self.everyone]
        running, explained = self.everyone, []
        for step, strengths in enumerate(sequences.T.copy()):
            at_top = (strengths[running] >= tops[running]) & (self.settings.alpha >= _LEAST_ALPHA) | (
                tops[running] == 0
            )
            moving = running[~at_top]
            missed = self.solve(moving, strengths, last, self.settings.lambdas is None).tolist() if len(moving) else []
            missed += running[at_top & self.missed_start[running]].tolist()
            last = np.minimum(strengths, tops)
            if wanted[step]:
                explained.append(1 - self.deviance() / self.null_deviance)
                if not strengths.all():
                    unbounded |= (strengths == 0) & self._separated()
                for k in running.tolist():
                    records[k].add(self.beta[k], explained[-1][k], k in missed or bool(unbounded[k]))
                if not len(running := running[~self._has_ended(explained)[running]]):
                    break
        paths = [self._path(k, record, sequences[k, wanted]) for k, record in enumerate(records)]
        if not self.settings.relax:
            return paths
        relaxed = self._relaxed(records)
        return [
            replace(path, relaxed=self._path(k, relaxed[k], path.lambdas, path.columns)) for k, path in enumerate(paths)
        ]

    def _relaxed(self, records: list["_Record"]) -> list["_Record"]:
        """For each lambda, the unpenalised fit of the columns that it selected."""
        relaxed, chosen = [_Record() for _ in records], np.zeros_like(self.allowed)
        always = self.allowed & (self.group_weights == 0)
        missed, classes = np.zeros(len(records), bool), len(self.problem.y)
        self.tol = min(self.settings.thresh, 1e-10) * self.null_deviance
        for step in range(max(len(record.places) for record in records)):
            running, changed = [k for k, record in enumerate(records) if step < len(record.places)], []
            for k in running:
                selected = always[k].copy()
                selected[np.searchsorted(self.starts, records[k].places[step], "right") - 1] = True
                # As in glmnet, a column that any class selected is refitted for every class.
                selected = np.tile(selected.reshape(classes, -1).any(axis=0), classes)
                # As in glmnet, a selection that nearly interpolates the rows keeps the last fit that did not.
                fits_the_rows = len(records[k].places[step]) > classes * (self.sizes[k] - 2)
                if step == 0 or not (fits_the_rows or (selected == chosen[k]).all()):
                    chosen[k], self.beta[k] = selected, 0
                    self.beta[k, records[k].places[step]] = records[k].values[step]
                    changed.append(k)
            if changed:
                fits = np.array(changed)
                self.surface.reset(self.beta, fits)
                missed[fits] = np.isin(fits, self._solve_unpenalised(fits, chosen))
            explained = 1 - self.deviance() / self.null_deviance
            for k in running:
                relaxed[k].add(self.beta[k], explained[k], missed[k])
        return relaxed

    def _path(self, k: int, record: "_Record", lambdas: Vector, columns: Index | None = None) -> Path:
        classes, width = len(self.problem.y), self.problem.design.p
        of_class, of_column = np.divmod(np.concatenate(record.places), width)
        columns = np.flatnonzero(np.bincount(np.append(of_column, 0))) if columns is None else columns
        values = np.zeros((len(record.places), classes, len(columns)))
        steps = np.repeat(np.arange(len(values)), [len(places) for places in record.places])
        values[steps, of_class, np.searchsorted(columns, of_column)] = np.concatenate(record.values)
        values[..., 0] -= values @ self.surface.centre[columns]
        if classes > 1:  # without a penalty or limits, only differences between the classes mean anything
            settings = self.settings
            free = ((settings.penalty_factor == 0) & np.isinf(settings.lower) & np.isinf(settings.upper))[columns]
            values[..., free] -= values[..., free].mean(axis=1, keepdims=True)
        explained, spreads = np.maximum(record.explained, 0), self.surface.spreads[k, columns]
        return Path(
            lambdas[: len(values)], columns, values, explained, self.null_deviance[k], spreads, np.array(record.missed)
        )


class _Record:
    """One fit's solutions, each as its non-zero coefficients."""

    def __init__(self) -> None:
        self.places: list[Index] = []
        self.values: list[Vector] = []
        self.explained: list[float] = []
        self.missed: list[bool] = []

    def add(self, beta: Vector, explained: float, missed: bool) -> None:
        self.places.append(places := (beta != 0).nonzero()[0])
        self.values.append(beta[places])
        self.explained.append(explained)
        self.missed.append(missed)

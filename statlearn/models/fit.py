"""What every fitted model is, and what it can do from its means and its call alone."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, switch
from statlearn.base.arrays import Matrix
from statlearn.base.errors import warn
from statlearn.base.types import DataLike, FilePath, Grouping, PerRow, Unseen
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.checking import check_rows
from statlearn.formula.model_frame import design_table
from statlearn.formula.response import ResponseSpec
from statlearn.formula.specials import Specials
from statlearn.inference.effect_plots import effect_plot
from statlearn.inference.importance import TermImportance
from statlearn.inference.prediction import PredictionType, RowsToPredict, prediction_type
from statlearn.inference.protocols import family_of
from statlearn.inference.scoring import as_scored, scorable_rows
from statlearn.inference.small_sample import Ddf, SmallSample
from statlearn.inference.training import NoRowsError, SavedTraining, TrainingRows
from statlearn.models.missing_verbs import missing_verb
from statlearn.models.model_call import ModelCall, SavedCall
from statlearn.models.refits import Refits
from statlearn.models.search import Search
from statlearn.models.updating import updated_fit
from statlearn.output.document import Block, Heading, Printable
from statlearn.output.savable import TABLE_ENDINGS
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.partitioned.partitioned_rows import PartitionedRows
from statlearn.partitioned.scoring import are_partitioned, score_partitions
from statlearn.resampling.folds import Folds
from statlearn.resampling.loss_choice import LossLike, find_loss
from statlearn.resampling.losses import indicators
from statlearn.storage.archive import write_archive
from statlearn.storage.records import as_plain
from statlearn.tables.table import as_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from patsy import DesignInfo

AnyFit = TypeVar("AnyFit", bound="Fit")
_AUGMENTED = {"fit": ".fitted", "lwr": ".lower", "upr": ".upper", "se_fit": ".se.fit"}


class SeveralModelsError(ValueError):
    """A verb needs one model's means, and the fit holds several, as a penalised path does."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Printable, ABC):
    """A fitted model. It never changes: `update` gives another.

    Attributes
    ----------
    call : ModelCall
        The fitter and its arguments. A loaded model has only their text.
    training : TrainingRows
        The rows that it was fitted to: in memory, on Dask, or just what a saved model keeps of them.
    warnings : tuple of str
        What went wrong in fitting. The summary repeats these.
    search : Search or None
        How the model was chosen, if it was.
    threshold : float
        The probability above which a row is called an event. It differs from a half in a model chosen by a `cost`.
    """

    call: ModelCall | SavedCall
    training: TrainingRows | PartitionedRows | SavedTraining
    _: KW_ONLY
    warnings: tuple[str, ...] = ()
    search: Search | None = None
    threshold: float = 0.5

    # What a model supplies.

    @abstractmethod
    def means(self, new: NewRows) -> Matrix:
        """The mean of each row of the design in `new` or, for classes, a row of probabilities. Users call `predict`."""

    @classmethod
    def formula_specials(cls) -> Specials:
        """The special terms, such as s(x), that this kind of model passed to `bind`. `load` needs them again."""
        return {}

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders the models measured in it from simple to flexible, for the one-SE rule."""
        return "", np.nan

    def refits(self) -> Refits:
        """How `cv` and `boot` fit this model again to some of its rows."""
        return Refits(self)

    def small_sample(self, method: Ddf | None, for_means: bool = False) -> SmallSample | None:
        """Each estimate's own degrees of freedom, if it has any: by a `method`, or as suits `for_means` or not."""
        return None

    def for_means(self) -> Self:
        """This fit, with any estimates that it does not show and that marginal means, slopes and effect plots need."""
        return self

    def table_rows(self) -> dict[str, float]:
        """What `model_table` shows beneath the coefficients, beside the measures that all models have."""
        return {}

    def draw_diagnostics(self, figure: "Figure") -> bool:
        """Draw on a `figure` what a report shows of this fit, and say whether there was anything."""
        return False

    def caveats(self) -> list[str]:
        """What any table of this fit's numbers must say: its warnings, and how it was chosen or estimated."""
        chosen = [self.search.note] if self.search is not None and self.search.note else []
        return [*chosen, *(f"Warning: {message}" for message in self.warnings)]

    def _row_measures(self) -> dict[str, Matrix]:
        """The further columns of `augment`."""
        return {}

    def _measures(self) -> dict[str, float]:
        """The columns of `glance`."""
        return {"nobs": self.nobs()}

    def _without_rows(self) -> Self:
        """The fit as `save` writes it. A model that works something out from its rows on demand stores it now."""
        search = self.search and Search(self.search.note, self.search.steps)
        training = SavedTraining.of(self.training, self.training.ranges, None)
        return replace(self, call=self.call.saved(), training=training, search=search)

    # What it gets.

    @property
    def blueprint(self) -> Blueprint:
        """What turns any data into this model's design: its terms, levels, contrasts, knots and bases."""
        return self.training.blueprint

    @property
    def response_spec(self) -> ResponseSpec:
        """How the response is read: its `label`, its `kind` and any `classes`."""
        return self.training.response_spec

    @property
    def design_info(self) -> "DesignInfo":
        """patsy's description of the design, under R's names, for ``patsy.build_design_matrices([info], data)``."""
        from statlearn.formula.design_info import design_info

        return design_info(self.blueprint)

    @property
    def steps(self) -> pd.DataFrame:
        """The path that `step` took to this model. R: ``fit$anova``."""
        if self.search is None or self.search.steps is None:
            raise AttributeError("steps")
        return self.search.steps.copy()

    def formula(self) -> str:
        """The formula, with its terms written out. R: ``formula``.

        Returns
        -------
        str

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight * year", sl.dataset("auto")).formula()
        'mpg ~ weight + year + weight:year'
        """
        return self.blueprint.terms.text()

    def nobs(self) -> int:
        """The number of rows that the fit rests on: complete, in the subset and of non-zero weight. R: ``nobs``.

        Returns
        -------
        int

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto"), subset="year > 80").nobs()
        58
        """
        return self.training.nobs

    def model_matrix(self) -> pd.DataFrame:
        """The design matrix of the training rows. R: ``model.matrix``.

        Returns
        -------
        DataFrame
            On the data's index, under R's column names.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("mpg ~ factor(origin)", sl.dataset("auto")).model_matrix())
        ['(Intercept)', 'factor(origin)2', 'factor(origin)3']
        """
        return design_table(self.training.in_memory().frame)

    @public
    def update(self, formula: str | None = None, data: DataLike | None = None, **changes: Any) -> Self:
        """Fit again with changes. R: ``update``.

        Parameters
        ----------
        formula : str, optional
            On each side of ~, a dot stands for what was there.
        data : DataFrame or dict, optional
            Other rows to fit.
        **changes
            Any of the fitter's other arguments.

        Returns
        -------
        Fit
            A new fit of the same kind.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight + year", sl.dataset("auto")).update("log(.) ~ . - year").formula()
        'log(mpg) ~ weight'
        """
        return updated_fit(live_call(self), self.blueprint, formula, data, changes)

    @public
    @by_partition
    def predict(
        self,
        newdata: DataLike | None = None,
        *,
        type: PredictionType | None = None,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """A prediction for each row. R: ``predict``.

        Parameters
        ----------
        type : {"response", "probs", "class"}, optional
            "response" is the mean: a number, the event's probability, or a column for each of several classes.
            "probs" has a column for each class. By default "class" for classes, and else "response".
        offset : str or array, optional
            The new rows' offset, for a model that was fitted with an array as its offset.

        Returns
        -------
        Series or DataFrame
            On the index of `newdata`, with NaN for an incomplete row. For a Dask DataFrame it is lazy.

        Examples
        --------
        >>> import statlearn as sl
        >>> iris = sl.dataset("iris")
        >>> sl.tree("Species ~ .", iris).predict(iris.iloc[[0, 60]], type="probs").round(2)
            setosa  versicolor  virginica
        0      1.0        0.00       0.00
        60     0.0        0.91       0.09
        """
        spec = self.response_spec
        kind = prediction_type(spec, type or ("response" if spec.kind == "numeric" else "class"))
        rows = RowsToPredict.of(self, newdata, unseen, offset)
        return rows.from_means(self.means(rows.new), kind, self.threshold)

    def fitted(self) -> pd.Series | pd.DataFrame:
        """The means of the training rows. R: ``fitted``.

        Returns
        -------
        Series or DataFrame
            On the data's index. With several classes, a column of probabilities for each.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto")).fitted().head(2).round(2).tolist()
        [19.42, 17.97]
        """
        return self.predict(type="response")

    def residuals(self) -> pd.Series | pd.DataFrame:
        """The training rows' responses less their means. R: ``residuals``.

        Returns
        -------
        Series or DataFrame
            On the data's index. With several classes, 1 or 0 less the probability, in a column for each.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.multinom("origin ~ weight", sl.dataset("auto")).residuals().shape
        (392, 3)
        """
        return self._response_less(self.predict(type="response"))

    def _response_less(self, means: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
        """`means` may have its columns several times over, as a path has for each lambda."""
        rows, spec = self.training.in_memory(), self.response_spec
        truth = indicators(rows.response.y, len(spec.classes)).T if spec.kind == "classes" else rows.response.y
        values = rows.frame.by_row(truth).to_numpy()
        if means.ndim == 1:
            return values - means
        values = values.reshape(len(values), -1)
        return np.tile(values, means.shape[1] // values.shape[1]) - means

    @public
    def augment(self, newdata: DataLike | None = None, **options: Any) -> pd.DataFrame:
        """The data with its predictions and, for the training rows, any residuals and influence. R: ``broom::augment``.

        Parameters
        ----------
        **options
            Those of `predict`.

        Returns
        -------
        DataFrame
            The added columns start with a dot: `.fitted`, or one such as `.fitted.setosa` for each class.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("mpg ~ weight", sl.dataset("auto")).augment())[-6:]
        ['.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid']
        """
        data = None if newdata is None else as_table(newdata).frame
        predicted = self.predict(newdata, **options)
        if predicted.ndim == 1:
            added = {".fitted": predicted.array}
        elif options.get("se_fit") or options.get("interval") not in (None, "none"):
            added = {_AUGMENTED[name]: column.array for name, column in predicted.items()}
        else:
            added = {".".join([".fitted", *np.ravel(name)]): column.array for name, column in predicted.items()}
        if data is None:
            frame = self.training.in_memory().frame
            data, rows = frame.spec.table.frame, frame.reported_rows
            data = data if rows is None else data.take(rows)
            added |= {name: frame.by_row(values).array for name, values in self._row_measures().items()}
        return data.assign(**added)

    def glance(self) -> pd.DataFrame:
        """Measures of the whole fit, in one row. R: ``broom::glance``.

        Returns
        -------
        DataFrame
            `nobs`, with whichever the model has of `loglik`, `aic`, `deviance`, `r_squared` and the like.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto")).glance()[["r_squared", "nobs"]].round(2)
           r_squared  nobs
        0       0.69   392
        """
        return pd.DataFrame([self._measures()])

    @public
    def score(self, data: DataLike | None = None, loss: LossLike | None = None) -> float:
        """The loss on any rows that have the response. R: the metrics of ``yardstick``.

        Parameters
        ----------
        data : DataFrame or dict, optional
            By default the training rows, which flatter a model.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> cars = sl.dataset("auto")
        >>> round(sl.lm("mpg ~ weight", cars[:300]).score(cars[300:], loss="rmse"), 3)
        8.158
        """
        if are_partitioned(self, data):
            return score_partitions(self, data, loss)
        response, means, new = scorable_rows(self, None if data is None else as_table(data))
        measure = find_loss(
            loss,
            self.response_spec,
            [family_of(self)],
            response.y,
            choosing=False,
            models=[self],
            weights=response.weights,
        )
        return measure.score(response.y, as_scored(self, measure, response.y, means, new).T, response.weights)

    @public
    def importance(
        self,
        data: DataLike | None = None,
        *,
        folds: Folds | None = None,
        loss: LossLike | None = None,
        groups: Grouping | None = None,
        seed: int = 1,
    ) -> TermImportance:
        """How much worse held-out rows are predicted when a term is shuffled. R: ``vip::vi_permute``.

        A term is shuffled in all its columns, and in any interaction that it is part of.

        Parameters
        ----------
        data : DataFrame or dict, optional
            Rows that the model has not seen. Without them, it is fitted again in each fold.
        folds : int, str, holdout(), forward() or array, optional
            As in `cv`.
        seed : int
            For the shuffles, and for random folds.

        Returns
        -------
        TermImportance
            A DataFrame by term, largest first, of `importance` and `se`. It has `plot()`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ year + poly(weight, 2)", sl.dataset("auto")).importance().index.tolist()
        ['poly(weight, 2)', 'year']
        """
        from statlearn.selection.importance import importance_of

        return importance_of(self, data, folds, loss, groups, seed)

    @public
    def report(
        self,
        path: FilePath,
        *,
        title: str | None = None,
        folds: Folds | None = None,
        loss: LossLike | None = None,
        groups: Grouping | None = None,
    ) -> Path:
        """Write one self-contained HTML page: how well it predicts, and what drives it. R has nothing like it.

        Parameters
        ----------
        title : str, optional
            The page's heading.
        folds : int, str, holdout(), forward() or array, optional
            As in `cv`.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight + year", sl.dataset("auto")).report("cars.html")  # doctest: +SKIP
        """
        from statlearn.selection.report import write_fit_report

        return write_fit_report(self, Path(path), title, folds, loss, groups)

    @public
    def check(self, newdata: DataLike) -> pd.DataFrame:
        """What is wrong with new data, without predicting. R has nothing like it.

        It finds missing columns and values, changed types, unseen levels, and values outside the training range.

        Parameters
        ----------
        newdata : DataFrame or dict
            The rows to check.

        Returns
        -------
        DataFrame
            `column`, `value` and `problem`, with a line for each problem in each row. It is empty if there are none.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ year", sl.dataset("auto")).check({"year": [75, 99]})["problem"].tolist()
        ['outside the training range, 70 to 82']
        """
        if (ranges := self.training.ranges) is None:
            raise NoRowsError(
                "A pickled fit to a Dask DataFrame has no training ranges to check by. Use save and load."
            )
        return check_rows(self.blueprint, ranges, as_table(newdata))

    @public
    def plot_effect(
        self,
        x: str,
        by: str | None = None,
        *,
        at: Mapping[str, object] | None = None,
        partial: bool = False,
        points: bool = True,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """The fitted curve for one column over the data, with a 95% band where the model has one.

        As in `emmeans`, other factors are averaged over equally and other numbers are held at their means. With an
        offset under a log link, the data and the curve are both drawn as rates. R: ``emmeans::emmip``.

        Parameters
        ----------
        x : str
            The column along the axis.
        by : str, optional
            A column to draw a curve for each value of. A number gets its 10%, 50% and 90% points.
        at : dict, optional
            Values at which to hold other columns, or the values of `by`.
        partial : bool
            Whether to draw the partial dependence: the mean prediction over the training rows, with `x` set to each
            value in turn. It suits a forest, and has no band.
        points : bool
            Whether to draw the data. Without it, ticks show where the rows lie, and the curve fills the picture.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.lm("mpg ~ poly(weight, 2) + factor(origin)", sl.dataset("auto")).plot_effect("weight")
        """
        return effect_plot(self.for_means(), x, by, at, switch("partial", partial), switch("points", points), ax)

    @public
    def save(self, path: FilePath) -> Path:
        """Write the model, without its training rows, to a file that `load` reads. R: ``saveRDS``.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto")).save("cars.statlearn")  # doctest: +SKIP
        """
        if Path(path).suffix.lower() in TABLE_ENDINGS:
            raise ValueError(
                f"save stores the model itself, which {Path(path).name!r} is no name for. End it in .statlearn or, "
                "for a table, use summary().save(path)."
            )
        return write_archive(Path(path), {"kind": saved_name(type(self)), **as_plain(self._without_rows())})

    def _notes(self) -> tuple[str, ...]:
        """What an analyst would otherwise have to guess."""
        notes = [self.response_spec.description] if self.response_spec.description else []
        if references := self.blueprint.references():
            shown = ", ".join(f"{label} = {level!r}" for label, level in references.items())
            notes.append(f"Reference {'levels' if len(references) > 1 else 'level'}: {shown}.")
        return (*notes, *self.training.dropped.notes(), *self.caveats())

    def _blocks(self) -> list[Block]:
        return [Heading("Call:"), self.call.text()]

    if not TYPE_CHECKING:  # a type checker would take this to mean that every name exists

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or "call" not in vars(self):
                raise AttributeError(name)
            raise AttributeError(missing_verb(name, self.call.name, dir(self.__class__)))


def saved_name(kind: type[Fit]) -> str:
    """What a file calls a class. statlearn's own go without their module, so that they are free to move."""
    return kind.__name__ if kind.__module__.startswith("statlearn.") else f"{kind.__module__}.{kind.__qualname__}"


def announced(fit: AnyFit) -> AnyFit:
    """The fit, once its warnings have been raised. A fitter returns this."""
    for message in fit.warnings:
        warn(message)
    return fit


def live_call(fit: Fit) -> ModelCall:
    """The call of a fit that can be made again, in memory or on Dask."""
    if isinstance(fit.training, SavedTraining):
        fit.training.in_memory()  # which raises, and says why
    assert isinstance(fit.call, ModelCall)
    return fit.call

"""load(): a saved model, back as the kind that it was."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.errors import collected_warnings
from statlearn.base.types import FilePath
from statlearn.design import Design
from statlearn.formula.blueprint import NewRows
from statlearn.inference.training import SavedTraining
from statlearn.models.fit import Fit, SeveralModelsError, saved_name
from statlearn.models.format_1 import from_format_1
from statlearn.models.kinds import kinds_of_fit
from statlearn.models.model_call import SavedCall
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.storage.archive import DAMAGE, ModelFileError, damaged, read_archive
from statlearn.storage.blueprints import loaded_blueprint
from statlearn.storage.records import from_plain, record_from


def _class_named(name: str, path: Path) -> type[Fit]:
    """A file names one of statlearn's classes, or one that is already defined. It never chooses what is imported."""
    found = [kind for kind in kinds_of_fit() if saved_name(kind) == name]
    if not found:
        raise ModelFileError(
            f"{path.name} holds a model of class {name}, which is not statlearn's own. "
            "Import the module that defines it, and then load it."
        )
    return found[-1]  # a notebook may have run its definition twice


def _check_parts_agree(fit: Fit) -> None:
    """Parts of the right types may still have the wrong sizes. That must show now, and not in some later call."""
    if not (isinstance(fit.training, SavedTraining) and isinstance(fit.call, SavedCall) and 0 < fit.threshold < 1):
        raise ValueError("it is not a model without its rows")
    row = np.ones((1, len(fit.blueprint.assign)))
    with collected_warnings(), np.errstate(all="ignore"):
        repr(fit)
        if not fit.blueprint.terms.specials:  # whose columns cannot be made up
            with suppress(SeveralModelsError):
                fit.means(NewRows(Design.of(row, fit.blueprint.terms.intercept), None, None, 1))
        if isinstance(fit, EstimateVerbs):
            repr(fit.summary())


@public
def load(path: FilePath) -> Any:
    """Read a model that `fit.save` wrote, in this release or any earlier one. No code is run. R: ``readRDS``.

    Parameters
    ----------
    path : str or Path
        The file. One that is damaged, or from a newer release, raises `ModelFileError`.

    Returns
    -------
    Fit
        Of the class that was saved. It predicts, prints its summary and gives marginal means, and has no training rows.

    Examples
    --------
    >>> import tempfile
    >>> import statlearn as sl
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sl.load(sl.lm("mpg ~ weight", sl.dataset("auto")).save(f"{folder}/cars.statlearn")).nobs()
    392
    """
    file = Path(path)
    saved = read_archive(file)
    try:
        if saved["version"] == 1:
            name, fields = from_format_1(saved)
            fit = _class_named(name, file)(**fields)
        else:
            kind, training = _class_named(from_plain(str, saved["kind"]), file), saved["training"]
            training["blueprint"] = loaded_blueprint(training["blueprint"], kind.formula_specials())
            fit = record_from(kind, saved)
        _check_parts_agree(fit)
    except ModelFileError:
        raise
    except DAMAGE as error:
        raise damaged(file, f"{type(error).__name__}: {error}") from None
    return fit

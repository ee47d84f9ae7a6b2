"""load(): a saved model, back as the kind that it was."""

from os import PathLike
from pathlib import Path
from typing import Any

from statlearn.models.penalised.cv_glmnet import CvGlmnet, cv_glmnet
from statlearn.models.penalised.glmnet import Glmnet, glmnet
from statlearn.models.regression.classes import ClassFit, multinom, polr
from statlearn.models.regression.glm import Glm, glm
from statlearn.models.regression.glm_nb import NegativeBinomial, glm_nb
from statlearn.models.regression.lm import Lm, lm
from statlearn.models.saving import loaded_fit
from statlearn.selection.subsets.regsubsets import Subsets, regsubsets
from statlearn.storage.archive import DAMAGE, damaged, read_archive

_KINDS: dict[str, Any] = {
    "lm": (lm, Lm),
    "glm": (glm, Glm),
    "glm_nb": (glm_nb, NegativeBinomial),
    "multinom": (multinom, ClassFit),
    "polr": (polr, ClassFit),
    "glmnet": (glmnet, Glmnet),
    "cv_glmnet": (cv_glmnet, CvGlmnet),
    "regsubsets": (regsubsets, Subsets),
}


def load(path: str | PathLike[str]) -> Any:
    """Read a model that `fit.save` wrote. It predicts and prints as before, but has no training rows. No code is run.

    >>> import tempfile
    >>> from statlearn import dataset
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     load(lm("mpg ~ weight", dataset("auto")).save(f"{folder}/cars.statlearn")).nobs()
    392
    """
    saved = read_archive(Path(path))
    try:
        return loaded_fit(saved, *_KINDS[saved["kind"]])
    except DAMAGE as error:
        raise damaged(Path(path), f"{type(error).__name__}: {error}") from None

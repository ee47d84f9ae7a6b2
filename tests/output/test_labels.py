from contextlib import suppress

import numpy as np
import pandas as pd

from statlearn.output.labels import as_index


def test_writing_into_one_results_labels_leaves_the_next_results_alone():
    labels = ["first of two labels", "second of two labels"]
    with pd.option_context("mode.string_storage", "python"):  # as without pyarrow, whose text cannot be written to
        with suppress(ValueError):
            np.asarray(as_index(labels))[0] = "edited"
        assert as_index(labels).tolist() == labels


def test_naming_one_results_labels_leaves_the_next_results_alone():
    as_index(["a", "b"]).name = "term"
    assert as_index(["a", "b"]).name is None

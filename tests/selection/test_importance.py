import numpy as np
import pandas as pd
import pytest

import statlearn as sl


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["x", "z", "noise"])
    rows["g"] = rng.choice(["a", "b", "c"], len(rows))
    rows["y"] = 3 * rows.x + rows.z + 4 * (rows.g == "b") + rng.normal(size=len(rows))
    rows["time"], rows["dead"] = rng.exponential(np.exp(-rows.x)), rng.random(len(rows)) < 0.8
    rows["band"] = pd.cut(rows.x + rng.normal(size=len(rows)), [-9, -1, 1, 9], labels=["low", "mid", "high"])
    rows["site"] = rows.g + (rows.z > 0).astype(str)
    return rows


@pytest.mark.parametrize("how", [{}, {"folds": sl.holdout(0.5)}, "new rows"])
def test_shuffling_an_additive_term_raises_the_mse_by_twice_its_variance(data, how):
    fit = sl.lm("y ~ noise + z + poly(x, 2) + g", data)
    table = fit.update(data=data[:1000]).importance(data[1000:]) if how == "new rows" else fit.importance(**how)
    assert table.index.tolist() == ["poly(x, 2)", "g", "z", "noise"]
    np.testing.assert_allclose(table.importance, [18, 2 * 16 * 2 / 9, 2, 0], rtol=0.15, atol=0.02)
    assert (table.se[:3] > 0).all() and (table.se[:3] < table.importance[:3] / 8).all()


def test_a_column_moves_in_every_term_that_uses_it(data):
    table = sl.lm("y ~ x + I(x^2) + x:z + z", data).importance()
    assert table.index.tolist() == ["x", "z"]


def test_noise_that_a_tree_has_memorised_has_no_importance(data):
    table = sl.random_forest("y ~ noise", data[:400], ntree=10, nodesize=1).importance(folds=4)
    assert abs(table.importance["noise"]) < 3 * table.se["noise"]


def test_leaving_one_out_still_shuffles(data):
    assert sl.lm("y ~ x", data[:40]).importance(folds="loo").importance["x"] > 8


@pytest.mark.parametrize(
    ("fitter", "formula", "options"),
    [
        (sl.tree, "y ~ noise + x", {}),
        (sl.gam, "y ~ noise + s(x)", {}),
        (sl.lmer, "y ~ noise + x + (1 | site)", {}),
        (sl.feols, "y ~ noise + x | g", {}),
        (sl.rq, "y ~ noise + x", {}),
        (sl.cv_glmnet, "y ~ noise + x", {}),
        (sl.naive_bayes, "x > 0 ~ noise + x", {"loss": "auc"}),
        (sl.multinom, "band ~ noise + x", {}),
        (sl.coxph, "Surv(time, dead) ~ noise + x + strata(g)", {"loss": "concordance"}),
        (sl.survreg, "Surv(time, dead) ~ noise + x", {}),
    ],
)
def test_every_kind_of_model_ranks_signal_above_noise(data, fitter, formula, options):
    table = fitter(formula, data[:300]).importance(folds=3, **options)
    assert table.index.tolist() == ["x", "noise"] and table.importance["x"] > 5 * abs(table.importance["noise"])


def test_a_chosen_model_keeps_the_folds_of_its_search(data):
    rows = data[:200].assign(z=data.z[:200].mask(data.index[:200] % 7 == 0), fold=np.arange(200) % 3)
    best = sl.tune(sl.lm, "y ~ z + poly(x, k)", rows, {"k": [1, 2]}, folds="fold").best
    pd.testing.assert_frame_equal(best.importance(), best.importance(folds="fold"))


def test_the_plot_has_a_bar_for_each_leading_term(data, axes):
    table = sl.lm("y ~ x + z + noise", data).importance()
    assert [bar.get_width() for bar in table.plot(axes(), top=2).patches] == table.importance[:2].tolist()


def test_what_cannot_be_shuffled_is_refused(data):
    with pytest.raises(ValueError, match="no predictors"):
        sl.lm("y ~ 1", data).importance()
    with pytest.raises(ValueError, match="one or the other"):
        sl.lm("y ~ x", data).importance(data, folds=3)


def test_the_warning_of_an_unscored_row_names_no_candidates(data):
    fit = sl.lm("y ~ x + g", data.assign(g=data.g.mask(data.index == 0, "rare")))
    with pytest.warns(sl.StatlearnWarning, match=r"1 row of 2,000 could not be scored \(0\)"):
        fit.importance(folds=3)


def test_importance_saves_its_numbers_with_their_terms(tmp_path):
    table = sl.lm("mpg ~ weight + year", sl.dataset("auto")).importance()
    saved = pd.read_csv(table.save(tmp_path / "terms.csv"), index_col=0)
    np.testing.assert_allclose(saved.loc[table.index], table)
    assert "shuffled" in table.save(tmp_path / "terms.md").read_text()

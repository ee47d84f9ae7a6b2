"""Each learner beside scikit-learn called directly with the same settings, from a data frame to predictions."""

from functools import partial

import numpy as np
from scipy.cluster.hierarchy import linkage
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.covariance import GraphicalLasso
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import statlearn as sl
from benchmarks.harness import Job, Python
from benchmarks.simulate import regression_data

TARGET, COLUMNS, PREDICTED = 0.9, 20, 5000


class Scaler(StandardScaler):
    """With R's divisor, n - 1, since a network's training magnifies the smallest difference."""

    def fit(self, x, y=None):
        super().fit(x).scale_ *= np.sqrt(len(x) / (len(x) - 1))
        return self


def far_apart(rng, rows):
    """Classes that barely overlap. An SVM's time grows with its support vectors, and noisy classes take minutes."""
    data = regression_data(rng, rows, 5, family="binomial")
    return data.assign(x0=data.x0 + 5 * data.x0.std() * data.y)


def columns_only(rng, rows):
    return regression_data(rng, rows, COLUMNS).drop(columns="y")


def supervised(name, rows, data, fitter, estimator, tolerance=1e-6, same_model=True):
    def ours(d):
        fit, new = fitter("y ~ .", d), d.head(PREDICTED)
        return fit.predict(new, type="probs")["1"] if hasattr(estimator, "predict_proba") else fit.predict(new)

    def direct(d):
        x = d.drop(columns="y")
        fit, new = estimator.fit(x, d.y), x.head(PREDICTED)
        return fit.predict_proba(new)[:, 1] if hasattr(fit, "predict_proba") else fit.predict(new)

    def close(d, first, second):
        if same_model:
            return np.abs(first - second).max() < tolerance
        errors = [np.mean((d.y.head(PREDICTED) - predicted) ** 2) for predicted in (first, second)]
        return abs(errors[0] / errors[1] - 1) < tolerance

    peers = {"scikit-learn": Python(direct, np.asarray)}
    return Job(f"{name}, {rows:,} rows", partial(data, rows=rows), Python(ours, np.asarray), peers, TARGET, check=close)


def unsupervised(name, rows, ours, direct, peer="scikit-learn"):
    return Job(f"{name}, {rows:,} rows", partial(columns_only, rows=rows), ours, {peer: direct}, TARGET)


def jobs(rows):
    numbers, classes = (partial(regression_data, numeric=COLUMNS, family=family) for family in ("gaussian", "binomial"))
    folds = StratifiedKFold(5, shuffle=True, random_state=1)
    machine = CalibratedClassifierCV(SVC(gamma=0.2), method="temperature", cv=folds, ensemble=False)
    network = MLPClassifier(10, "logistic", alpha=0.2 * 200 / rows, learning_rate_init=0.01, random_state=1)
    network.set_params(max_iter=5000, n_iter_no_change=max(50 * 200 // rows, 10))
    boosting = HistGradientBoostingRegressor(random_state=1)
    return [
        supervised(
            "tree",
            rows,
            numbers,
            partial(sl.tree, max_depth=10),
            DecisionTreeRegressor(max_depth=10, min_samples_split=20, min_samples_leaf=7, random_state=1),
            tolerance=0.01,
            same_model=False,  # ties between splits fall differently
        ),
        supervised(
            "random_forest, 20 trees",
            rows,
            classes,
            partial(sl.random_forest, ntree=20),
            RandomForestClassifier(20, n_jobs=-1, random_state=1),
            tolerance=0.1,
            same_model=False,  # each draws its own resamples
        ),
        supervised("svm", rows, far_apart, sl.svm, make_pipeline(Scaler(), machine), 0.002),
        # scikit-learn divides its variances by n, and R by n - 1.
        supervised("naive_bayes", rows, classes, sl.naive_bayes, GaussianNB(), 0.01),
        supervised("neural_net", rows, classes, sl.neural_net, make_pipeline(Scaler(), network)),
        supervised("learner, boosted trees", rows, numbers, partial(sl.learner, boosting), boosting),
        unsupervised(
            "kmeans",
            rows,
            Python(lambda d: sl.kmeans("~ .", d, 5), lambda found: found.tot_withinss),
            Python(KMeans(5, n_init=10, tol=0, random_state=1).fit, lambda found: found.inertia_),
        ),
        unsupervised(
            "prcomp",
            rows,
            Python(partial(sl.prcomp, "~ ."), lambda found: found.sdev**2),
            # Its default for tall data goes through the covariance matrix: quicker, but it loses small components.
            Python(PCA(svd_solver="full").fit, lambda found: found.explained_variance_),
        ),
        unsupervised(
            "dependency_graph",
            rows,
            Python(lambda d: sl.dependency_graph("~ .", d, lambda_=0.05), lambda found: found.precision),
            Python(
                make_pipeline(StandardScaler(), GraphicalLasso(0.05, enet_tol=1e-8)).fit,
                lambda found: found[-1].precision_,
            ),
        ),
        unsupervised(
            "hclust",
            rows // 10,  # 50,000 rows have 10 GB of distances
            Python(partial(sl.hclust, "~ ."), lambda found: found.height),
            Python(lambda d: linkage(d, "complete"), lambda found: found[:, 2]),
            "scipy",
        ),
    ]


JOBS = jobs(50_000)

"""Seeded random data and formulas, as parity cases. They steer clear of docs/differences-from-r.md."""

import json

import numpy as np
import pandas as pd

from tests.parity.harness import Case

FAMILIES = {
    "gaussian": (["positive"], ["identity", "log", "inverse"]),
    "binomial": (
        ["event", "label", "I(y > 0)", "cbind(wins, losses)", "share"],
        ["logit", "probit", "cloglog", "cauchit"],
    ),
    "quasibinomial": (["cbind(wins, losses)", "share"], ["logit", "probit"]),
    "poisson": (["visits"], ["log", "log", "sqrt", "identity"]),
    "quasipoisson": (["visits"], ["log"]),
    "Gamma": (["positive"], ["inverse", "log", "identity"]),
    "inverse.gaussian": (["positive"], ["1/mu^2", "log", "inverse"]),
}
WORDS = ["apple", "Apricot", "banana", "Banana x", "cherry-2", "cherry 10", "Éclair", "date_1", "<5", "10+"]


def random_data(rng):
    """A frame and its factors' levels. Only the columns that end in _na have missing values."""
    n = int(rng.choice([25, 60, 150, 400]))

    def category(labels):
        labels = [str(label) for label in rng.permutation(labels)]
        return pd.Categorical(rng.choice(labels, n, p=rng.dirichlet(np.full(len(labels), 12))), labels)

    frame = pd.DataFrame(
        {
            "a": rng.normal(size=n),
            "b": rng.uniform(0.5, 9, n).round(1),
            "x.big": rng.normal(2000, 15, n),
            "tiny x": rng.gamma(3, size=n) * 1e-4,
            "k": rng.choice([2, 5, 10, 11], n),
            "a_na": rng.normal(3, 2, n),
            "f": category(list("uvwxyz")[: rng.integers(2, 6)]),
            "g": category(["lo", "hi", "mid"][: rng.integers(2, 4)]),
            "f_na": category(list("PQR")),
            "o": category(["one", "two", "three", "four", "five"][: rng.integers(2, 6)]).as_ordered(),
            "word": rng.choice(rng.choice(WORDS, rng.integers(2, 5), replace=False), n),
            "l": rng.random(n) < 0.45,
            "l_na": pd.array(rng.random(n) < 0.5, "boolean"),
            "w": rng.uniform(0.2, 3, n),
            "reps": rng.integers(1, 4, n),
        }
    )
    signal = 0.5 * frame.a + 0.1 * (frame.b - 5) + 0.4 * frame.l
    trials = rng.integers(2, 12, n)
    wins = rng.binomial(trials, 1 / (1 + np.exp(-signal)))
    frame = frame.assign(
        y=signal + rng.normal(size=n),
        y_na=signal + rng.normal(size=n),
        event=(signal + rng.logistic(size=n) > 0).astype(int),
        label=pd.Categorical(np.where(signal + rng.logistic(size=n) > 0, "ill", "well"), ["well", "ill"]),
        visits=rng.poisson(np.exp(2 + signal / 3)),
        positive=rng.gamma(20, np.exp(1 + signal / 4) / 20),
        wins=wins,
        losses=trials - wins,
        share=wins / trials,
    )
    for name in [name for name in frame if name.endswith("_na")]:
        frame[name] = frame[name].mask(rng.random(n) < 0.08)
    factors = {
        name: {"levels": list(column.cat.categories), "ordered": bool(column.cat.ordered)}
        for name, column in frame.items()
        if column.dtype == "category"
    }
    return frame, factors


def write_data(folder, rng, sets):
    folder.mkdir()
    levels = {}
    for number in range(sets):
        frame, levels[f"set{number}"] = random_data(rng)
        logical = {name: frame[name].map({True: "TRUE", False: "FALSE"}) for name in ("l", "l_na")}
        frame.assign(**logical).to_csv(folder / f"set{number}.csv.gz", index=False, na_rep="NA")
    (folder / "factors.json").write_text(json.dumps(levels))


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_variable(rng):
    x, other = pick(rng, ["a", "b", "x.big", "`tiny x`"]), pick(rng, ["a", "b", "a_na"])
    f, k = pick(rng, ["f", "g", "f_na"]), rng.integers(1, 5)
    plain = [x, x, "a_na", "k", f, f, f, "o", "word", "l", "l_na"]
    made = [
        *(f"poly({x}, {k})", f"poly({pick(rng, ['a', 'b'])}, {k}, raw = TRUE)", f"poly(a, b, degree = {min(k, 2)})"),
        *(f"ns({x}, {k})", f"ns(a_na, df = {k + 1}, intercept = T)", f"bs({other}, df = {k + 2})", "ns(k, 3)"),
        *(
            f"bs(b, knots = c(3, 6), degree = {min(k, 3)})",
            "ns(b, knots = quantile(b, c(.3, .7)), Boundary.knots = c(1, 8))",
        ),
        *(
            f"scale({other})",
            f"scale({x}, center = FALSE)",
            f"cbind({x}, {other})",
            f"I({other}^2)",
            f"I(-{other}/b + 1e5)",
        ),
        *("log(b)", "sqrt(b + 1)", "exp(-b/3)", "log(b, 2)", f"abs({other})", f"pmax({other}, 0.5)", "round(b / 2, 1)"),
        *(
            f"I({other} > 1)",
            f"(b <= 4 & {f} != 'u')",
            "I(k %in% c(2, 11))",
            "I(!l_na | a > 0)",
            "I(k %% 3)",
            "I(b %/% 2)",
        ),
        *(f"ifelse(l_na, {x}, 0)", "ifelse(a > 0, 'up', 'Down')", "is.na(a_na)"),
        *(
            "factor(k)",
            "ordered(k)",
            "as.factor(l)",
            "factor(word)",
            "factor(o, ordered = FALSE)",
            "as.numeric(o)",
            "I(o > 'one')",
        ),
        *(
            "factor(k, levels = c(11, 2, 5))",
            "factor(k, c(2, 5, 10, 11), c('p', 'q', 'q', 'r'))",
            "relevel(factor(k), ref = 2)",
            "relevel(g, 'hi')",
        ),
        *(
            f"interaction(g, {pick(rng, ['l', 'f_na', 'k'])})",
            "interaction(l, g, sep = '_', lex.order = TRUE)",
            "paste(l, g)",
        ),
        *(f"cut({other}, c(-Inf, 0.75, 2, Inf))", "cut(b, c(1, 3, 6, 9), include.lowest = TRUE, right = FALSE)"),
        *("cut(b, c(0, 4, 10), labels = c('small', 'large'))", "cut(b, 0:3 * 3, ordered_result = TRUE)"),
        f"C({pick(rng, ['f', 'g', 'o'])}, {pick(rng, ['sum', 'contr.helmert', 'treatment', 'poly', 'contr.SAS'])})",
    ]
    return pick(rng, made if rng.random() < 0.4 else plain)


def random_terms(rng, variables, depth):
    if depth == 0 or rng.random() < 0.25:
        return pick(rng, variables)
    left, right = (random_terms(rng, variables, depth - 1) for _ in range(2))
    operator = pick(rng, ["+", "+", "+", "*", ":", "/", "%in%", "^"])
    if operator == "^":
        return f"({left} + {right})^{rng.integers(2, 4)}"
    return pick(rng, [f"({left}) {operator} ({right})", f"{left} {operator} {right}"])


def random_right_side(rng, depth):
    variables = [random_variable(rng) for _ in range(rng.integers(2, 5))]
    right = " + ".join(random_terms(rng, variables, depth) for _ in range(rng.integers(1, 3)))
    if rng.random() < 0.12:  # an interaction comes out, and its variables stay
        first, second = rng.choice(variables, 2)
        right = f"{right} + {first} + {second}" + (f" - {first}:{second}" if first != second else "")
    return pick(
        rng, ["{}"] * 6 + ["0 + {}", "{} - 1", "{} + offset(w / 20)", "{} + ifelse(a_na > 1, log(a_na - 1), NA)"]
    ).format(right)


def random_options(rng, right, weights):
    """The same arguments in R's spelling and in Python's."""
    options = []
    if weights is not None:
        options.append((f"weights = {weights}", f"weights={weights!r}"))
    if rng.random() < 0.1:
        options.append(("offset = reps / 30", "offset='reps / 30'"))
    if rng.random() < 0.15 and "C(" not in right:
        subset = pick(rng, ["b > 2", "a_na < 5", "k != 5", "-(1:4)"])
        options.append((f"subset = {subset}", f"subset={subset!r}"))
    if rng.random() < 0.15:
        options.append(("na.action = na.exclude", "na_action='exclude'"))
    if rng.random() < 0.3 and " f " in f" {right} ".replace("f !=", ""):
        contrast = pick(rng, ["contr.sum", "contr.helmert", "contr.poly"])
        options.append((f"contrasts = list(f = {contrast!r})", f"contrasts={{'f': {contrast!r}}}"))
    return ("".join(f", {pair[side]}" for pair in options) for side in (0, 1))


def random_fit(rng, sets, depth):
    """Set-up code for each side, which leaves the model in `fit` and its data in `d`; and the family, if any."""
    start = f"d = set{rng.integers(sets)}; fit = "
    if rng.random() < 0.55:
        right = random_right_side(rng, depth)
        formula = f"{pick(rng, ['y', 'y', 'y_na', 'log(positive)', 'y > 0'])} ~ {right}"
        r, py = random_options(rng, right, pick(rng, [None, None, "w", "reps - 1"]))
        return f"{start}lm({formula}, d{r})", f"{start}lm({formula!r}, d{py})", None
    family, right = pick(rng, list(FAMILIES)), random_right_side(rng, depth - 1)
    response, link = (pick(rng, options) for options in FAMILIES[family])
    r, py = random_options(rng, right, "wins + losses" if response == "share" else pick(rng, [None, None, "reps"]))
    formula = f"{response} ~ {right}"
    # R ties its aliasing tolerance to its convergence tolerance, so the aliased columns are settled first.
    r = f"{start}converged(glm({formula}, {family}({link!r}), d{r}, control = list(maxit = 100)))"
    return r, f"{start}glm({formula!r}, d, {family!r}, {link!r}{py})", family


DESIGN = [
    [
        "weighted_sums(model.matrix(fit))",
        "fit.model_matrix().mul(np.arange(1, len(fit.model_matrix()) + 1), axis=0).sum()",
        1e-7,
    ],
    ["nobs(fit)", "fit.nobs()"],
]
FIT = [
    ["coef(fit)", "fit.coef()"],
    ["coef(summary(fit))[, 1:3, drop = FALSE]", "fit.summary().coefficients.iloc[:, :3]"],
    [
        "c(df.residual(fit), deviance(fit), AIC(fit), BIC(fit))",
        "[fit.df_residual(), fit.deviance(), fit.aic(), fit.bic()]",
    ],
    ["bare(fitted(fit))", "fit.fitted()"],
    *([f"bare(residuals(fit, {kind!r}))", f"fit.residuals({kind!r})"] for kind in ("deviance", "pearson", "working")),
    [
        "bare(columns(predict(fit, d[used(fit), ], type = 'response', se.fit = TRUE)[1:2]))",
        "fit.predict(d.loc[used(fit)], type='response', se_fit=True)",
    ],
    [
        "if (df.residual(fit) > 5) printed(summary(fit)) else 0",
        "printed(fit.summary()) if fit.df_residual() > 5 else 0",
    ],
]


def further_models():
    """The same right side and weights under other responses. R's optimisers need many rows and tame columns."""
    tame = "nobs(fit) > 15 * length(coef(fit)) && !any(c('x.big', 'tiny x', '.') %in% all.vars(fit$call$formula))"
    tame += " && !anyNA(coef(fit)) && attr(terms(fit), 'intercept') && length(coef(fit)) > 1"
    fits = {
        "glm_nb": ("glm.nb", "I(wins^2)", "control = glm.control(1e-12, 200)"),
        "multinom": ("nnet::multinom", "factor(losses %% 3)", "trace = FALSE, reltol = 1e-14, maxit = 5000"),
        "polr": ("polr", "factor(losses %% 3)", "control = list(reltol = 1e-14, maxit = 5000)"),
    }
    # update() would drop the brackets round a comparison, so the response is replaced in the formula itself.
    return [
        (
            tame + " && is.null(fit$offset)" * (ours == "multinom"),
            f"as.vector(logLik({theirs}(`[[<-`(formula(fit), 2, quote({left})), d, weights = w, {options})))",
            f"{ours}('{left} ~' + fit.formula().partition('~')[2], d, weights='w').loglik()",
        )
        for ours, (theirs, left, options) in fits.items()
    ]


def inference_checks(family):
    """Each is R's condition for having a comparable answer, its code, and ours."""
    test = "Chisq" if family in ("binomial", "poisson") else "F"
    terms, full = "length(labels(terms(fit)))", "!anyNA(coef(fit))"
    weighty, intercept = "all(weights(fit) > 0, na.rm = TRUE)", "attr(terms(fit), 'intercept')"
    spare = "max(hatvalues(fit)) < 0.999 && df.residual(fit) > 2"
    used, factors = "d[rownames(model.frame(fit)), ]", "intersect(c('f', 'g', 'word'), all.vars(formula(fit)))"
    factor = "next(name for name in ('f', 'g', 'word') if name in fit.blueprint.memory.column_kinds)"
    measures = ["hatvalues", "rstandard", "rstudent", "cooks.distance", "dfbetas"]
    averages = f"length({factors}) && {weighty} && is.null(fit$call$offset)"
    averages += " && !any(grepl('as.numeric', labels(terms(fit))))"
    checks = [
        (terms, f"anova(fit, test = {test!r})", f"fit.anova(test={test!r})"),
        (f"{terms} && {full}", "car::Anova(fit)", "fit.anova(type=2)"),
        (f"{terms} && {weighty}", f"drop1(fit, test = {test!r})", f"fit.drop1(test={test!r})"),
        (
            # R loses a term of the model where updating the formula changes its label.
            f"{weighty} && all(labels(terms(fit)) %in% labels(terms(update(formula(fit), ~ . + wins))))",
            "add1(fit, ~ . + wins, test = 'Chisq')",
            "fit.add1('~ . + wins', test='Chisq')",
        ),
        (
            f"{spare} && is.null(fit$call$na.action)",
            f"bare(cbind({', '.join(f'{name}(fit)' for name in measures)}))",
            f"np.column_stack([{', '.join('fit.' + name.replace('.', '_') + '()' for name in measures)}])",
        ),
        (f"{spare} && {weighty}", "bare(diag(vcovHC(fit, 'HC3')))", "pd.Series(np.diag(fit.vcov('HC3'))).dropna()"),
        (
            f"{spare} && {weighty}",
            f"bare(diag(vcovCL(fit, {used}[c('wins', 'losses')])))",
            "pd.Series(np.diag(fit.vcov(cluster=['wins', 'losses']))).dropna()",
        ),
        (f"{full} && {terms} > 1 && {intercept}", "bare(car::vif(fit))", "fit.vif()"),
        (
            f"is.null(weights(fit)) && is.null(fit$offset) && {full} && {spare} && {terms} && {intercept}",
            "bare(with(lmtest::dwtest(fit, iterations = 200), c(statistic, 1 + p.value, lmtest::bptest(fit)$p.value)))",
            "[fit.dwtest().statistic, 1 + fit.dwtest().p_value, fit.bptest().p_value]",
        ),
        (
            averages,
            f"bare(summary(emmeans(fit, {factors}[1], nesting = NULL))[2:3])",
            f"fit.emmeans({factor}, nesting=None).table.iloc[:, 1:3]",
        ),
        (
            f"{averages} && {full}",
            f"bare(summary(pairs(emmeans(fit, {factors}[1], nesting = NULL)))[2:3])",
            f"fit.emmeans({factor}, nesting=None).pairs().table.iloc[:, 1:3]",
        ),
        (
            f"{full} && {spare}",
            "car::linearHypothesis(fit, rep(1, length(coef(fit))), 1, test = 'Chisq')$Chisq[2]",
            "fit.linear_hypothesis(np.ones(len(fit.coef())), 1, test='Chisq').statistic",
        ),
        (
            f"family(fit)$family == 'poisson' && {spare}",
            "sum(residuals(fit, 'pearson')^2, na.rm = TRUE)",
            "fit.overdispersion().statistic",
        ),
        (
            # Rounding decides the order of tied predictions, so there must be none.
            "family(fit)$family == 'binomial' && all(fit$prior.weights == 1) && all(fit$y %in% 0:1) && "
            "min(table(fit$y)) > 1 && min(diff(sort(fit$fitted.values))) > 1e-7",
            "as.vector(pROC::auc(fit$y, fit$fitted.values, levels = 0:1, direction = '<'))",
            "fit.roc().auc",
        ),
        *further_models(),
    ]
    return [[f"if ({condition}) {r}", py] for condition, r, py in checks]


def random_case(rng, number, sets, inference=False):
    r, py, family = random_fit(rng, sets, depth=2)
    py += "; used = lambda fit: fit.model_matrix().index[np.asarray(fit.weights().dropna()) > 0][::-7]"
    checks = inference_checks(family) if inference else FIT
    return Case(str(number), py, r, [*DESIGN, *checks], 1e-6 if family is None and not inference else 2e-5)

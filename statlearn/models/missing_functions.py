"""Where to go for an R function that statlearn does not have. Names are written with _ for R's dots."""

_IN_OTHER_LIBRARIES = {
    "scipy.stats.ttest_ind(x, y, equal_var=False), ttest_rel or ttest_1samp": "t_test",
    "scipy.stats.chi2_contingency, or chisquare for one row of counts": "chisq_test",
    "scipy.stats.fisher_exact": "fisher_test",
    "scipy.stats.mannwhitneyu, or wilcoxon for pairs": "wilcox_test",
    "scipy.stats.kruskal": "kruskal_test",
    "scipy.stats.friedmanchisquare": "friedman_test",
    "scipy.stats.f_oneway": "oneway_test",
    "scipy.stats.shapiro": "shapiro_test",
    "scipy.stats.kstest": "ks_test",
    "scipy.stats.bartlett": "bartlett_test",
    "scipy.stats.fligner": "fligner_test",
    "scipy.stats.binomtest": "binom_test",
    "scipy.stats.pearsonr, spearmanr or kendalltau": "cor_test",
    "scipy.stats.gaussian_kde": "density",
    "scipy.stats.probplot": "qqnorm",
    "a distribution's cdf, ppf and pdf in scipy.stats": "pnorm qnorm dnorm pt qt pchisq qchisq pf qf pbinom dbinom",
    "scipy.optimize.minimize": "optim optimize nlm nlminb",
    "statsmodels.stats.proportion.proportions_chisquare": "prop_test",
    "statsmodels.stats.contingency_tables.mcnemar": "mcnemar_test",
    "statsmodels.stats.contingency_tables.StratifiedTable": "mantelhaen_test",
    "statsmodels.stats.multitest.multipletests": "p_adjust",
    "statsmodels.stats.power": "power_t_test power_prop_test",
    "statsmodels.tsa": "arima acf pacf stl HoltWinters adf_test Box_test",
    "statsmodels.multivariate.factor.Factor": "factanal",
    "pandas.read_csv": "read_csv read_table",
    "pandas.crosstab": "table xtabs",
    "DataFrame.corr": "cor",
    "DataFrame.groupby": "aggregate tapply",
}
_OTHER_WAYS = {
    'For a curve that finds its own smoothness, write gam("y ~ s(x)", data).': "loess lowess smooth_spline",
    'For lme(y ~ x, random = ~ x | g), write lmer("y ~ x + (x | g)", data).': "lme",
    'Write fit.emmeans("g").pairs(adjust="holm").': "pairwise_t_test",
    "For tests of several contrasts, use fit.emmeans(...).contrast(...).": "glht",
    "Write tree(formula, data).": "rpart",
    "Write random_forest(formula, data).": "randomForest ranger",
    "Write cv(fit).": "cv_glm",
    'It is a term of a formula, as in coxph("Surv(time, status) ~ x", data).': "Surv strata",
    "Generalised least squares, with correlated errors or a model of their variance, is missing.": "gls",
    "Nonlinear mixed models are missing.": "nlme nlmer",
    "Competing risks are missing.": "cuminc crr finegray",
    "Boosting is in scikit-learn, whose estimators learner() puts behind a formula.": "gbm xgboost",
}

ELSEWHERE = {name: f"Use {place}." for place, names in _IN_OTHER_LIBRARIES.items() for name in names.split()}
ELSEWHERE |= {name: advice for advice, names in _OTHER_WAYS.items() for name in names.split()}

"""statsmodels' GLM for columns that are known to be independent. Importing this module imports statsmodels."""

from statsmodels.genmod import generalized_linear_model


class GLM(generalized_linear_model.GLM):
    """Takes the rank as given. statsmodels finds it by an SVD, which is slow and loses columns on a small scale."""

    def initialize(self) -> None:
        rows, columns = self.exog.shape
        self.wnobs = rows if self.freq_weights is None else self.freq_weights.sum()
        self.df_model = columns - 1
        self.df_resid = self.wnobs - columns

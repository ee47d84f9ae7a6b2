"""How well a model fits as a whole: its deviance, likelihood and information criteria."""

import numpy as np

from statlearn.base.arguments import public
from statlearn.inference.estimates import Estimates
from statlearn.models.fit import Fit


class LikelihoodVerbs(Fit):
    """A part of `EstimateVerbs`."""

    estimates: Estimates

    def _measures(self) -> dict[str, float]:
        own = {"loglik": self.loglik(), "aic": self.aic(), "bic": self.bic(), "deviance": self.deviance()}
        if np.isfinite(self.estimates.df_residual):
            own["df_residual"] = self.estimates.df_residual
        return own | super()._measures()

    def _sample_size(self) -> float:
        """As the BIC counts it."""
        return self.nobs()

    def deviance(self) -> float:
        """The residual deviance, which for lm is the residual sum of squares. R: ``deviance``.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).deviance())
        7321
        """
        return self.estimates.deviance

    def loglik(self) -> float:
        """The log likelihood. R: ``logLik``.

        Returns
        -------
        float
            NaN for a model that has none, such as a quasi family.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).loglik())
        -1130
        """
        return self.estimates.loglik

    @public
    def aic(self, k: float = 2) -> float:
        """Akaike's information criterion. R: ``AIC``.

        Parameters
        ----------
        k : float
            The penalty for each parameter.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).aic())
        2266
        """
        return self.estimates.information_criterion(k)

    def bic(self) -> float:
        """The Bayesian information criterion. R: ``BIC``.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).bic())
        2278
        """
        return self.estimates.information_criterion(float(np.log(self._sample_size())))

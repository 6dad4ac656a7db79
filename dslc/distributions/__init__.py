"""One declaration for each family of distributions. `law.py` has the interface."""

from dslc.distributions.bounded import Beta, Triangular, Uniform
from dslc.distributions.built import Censored, Mixture, Shifted
from dslc.distributions.choice import Choice, law_of
from dslc.distributions.counts import (
    Bernoulli,
    BetaBinomial,
    Binomial,
    DiscreteUniform,
    Geometric,
    Hypergeometric,
    NegativeBinomial,
    Poisson,
)
from dslc.distributions.finite import Categorical, Draws, Finite, Point
from dslc.distributions.law import CLASSES, Law
from dslc.distributions.positive import (
    ChiSquared,
    Exponential,
    Gamma,
    HalfCauchy,
    HalfNormal,
    InverseGamma,
    LogNormal,
    Pareto,
    Weibull,
)
from dslc.distributions.priors import Density, Flat, Jeffreys
from dslc.distributions.support import Support
from dslc.distributions.symmetric import Cauchy, Laplace, Logistic, Normal, StudentT
from dslc.distributions.truncation import Truncated
from dslc.distributions.vectors import Dirichlet, Multinomial, MultiNormal, VectorLaw

# By the name that a spec calls them. The two left out have syntax of their own.
FAMILIES = {family.name: family for family in CLASSES.values() if family not in (Finite, Truncated)}

__all__ = [
    "FAMILIES",
    "Bernoulli",
    "Beta",
    "BetaBinomial",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Censored",
    "ChiSquared",
    "Choice",
    "Density",
    "Dirichlet",
    "DiscreteUniform",
    "Draws",
    "Exponential",
    "Finite",
    "Flat",
    "Gamma",
    "Geometric",
    "HalfCauchy",
    "HalfNormal",
    "Hypergeometric",
    "InverseGamma",
    "Jeffreys",
    "Laplace",
    "Law",
    "LogNormal",
    "Logistic",
    "Mixture",
    "MultiNormal",
    "Multinomial",
    "NegativeBinomial",
    "Normal",
    "Pareto",
    "Point",
    "Poisson",
    "Shifted",
    "StudentT",
    "Support",
    "Triangular",
    "Truncated",
    "Uniform",
    "VectorLaw",
    "Weibull",
    "law_of",
]

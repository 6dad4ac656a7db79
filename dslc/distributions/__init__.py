"""Each distribution, declared once. `FAMILIES` lists them by name."""

from dslc.distributions.built import (
    Censored,
    Choice,
    Density,
    Draws,
    Flat,
    Jeffreys,
    Masses,
    Mixture,
    Shifted,
    Truncated,
    law_of,
)
from dslc.distributions.counts import Binomial, Poisson
from dslc.distributions.family import FAMILIES
from dslc.distributions.positive import Beta, Gamma, InverseGamma, LogNormal, Pareto
from dslc.distributions.real import Normal, Uniform
from dslc.distributions.vectors import Categorical, Vector

__all__ = [
    "FAMILIES", "Beta", "Binomial", "Categorical", "Censored", "Choice", "Density", "Draws", "Flat",
    "Gamma", "InverseGamma", "Jeffreys", "LogNormal", "Masses", "Mixture", "Normal", "Pareto",
    "Poisson", "Shifted", "Truncated", "Uniform", "Vector", "law_of",
]  # fmt: skip

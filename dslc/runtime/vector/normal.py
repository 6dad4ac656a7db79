"""The standard normal distribution."""

from scipy import special

normal_cdf = special.ndtr
log_normal_cdf = special.log_ndtr
normal_quantile = special.ndtri

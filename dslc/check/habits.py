"""Names that people bring from R, Python, Stan and spreadsheets, and what to write instead."""

from __future__ import annotations

import re

VALUES = {
    **dict.fromkeys(["True", "TRUE"], "write `true`"),
    **dict.fromkeys(["False", "FALSE"], "write `false`"),
    **dict.fromkeys(["Inf", "INF", "infinity", "Infinity"], "write `inf`"),
    **dict.fromkeys(["Pi", "PI", "π"], "write `pi`"),
    **dict.fromkeys(
        ["NA", "NaN", "nan", "None", "NULL", "null"],
        "a spec has no missing value; end a `likelihood` in `optional` if its data may be missing",
    ),
    "e": "write `exp(1)`, or `exp(x)` for `e^x`",
    "loss": "write `loss(a)` for the loss of an action or a rule `a`",
    "utility": "write `utility(a)` for the utility of an action or a rule `a`",
}

SETS = {
    **dict.fromkeys(["R", "Real", "reals", "float", "double", "numeric"], "`real`"),
    **dict.fromkeys(["int", "integer", "integers", "Z"], "a range, such as `0..inf`"),
    **dict.fromkeys(["N", "nat", "natural", "count"], "`0..inf`"),
    **dict.fromkeys(["boolean", "logical", "binary"], "`bool`"),
    **dict.fromkeys(["probability", "unit"], "`[0, 1]`"),
    "positive": "`(0, inf)`",
}

_FUNCTIONS = {
    "ln": "log(x)",
    "log10": "log(x) / log(10)",
    "log2": "log(x) / log(2)",
    "pow": "x^y",
    "power": "x^y",
    "square": "x^2",
    "fabs": "abs(x)",
    "ceiling": "ceil(x)",
    "tan": "sin(x) / cos(x)",
    "factorial": "exp(lgamma(n + 1))",
    "gammaln": "lgamma(x)",
    "choose": "exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1))",
    "ifelse": "if c then a else b",
    "c": "[a, b, ...]",
    "rep": "[x for i in 1..n]",
    "qlogis": "logit(p)",
    "probit": "normal_quantile(q)",
    "phi": "normal_cdf(z)",
    "pmax": "max(a, b)",
    "pmin": "min(a, b)",
    "pmf": "pdf(DIST, x)",
    "ppf": "quantile(DIST, q)",
    "variance": "Var(x)` for a random quantity, or `var(x)",
    "cov": "E(a * b) - E(a) * E(b)",
    "read_csv": 'csv("file.csv", "column")',
    "gaussian": "Normal(mean, sd)",
    "mvn": "MultiNormal(mean, cov)",
    **dict.fromkeys(["expit", "sigmoid", "inv_logit", "invlogit", "plogis"], "logistic(x)"),
    **dict.fromkeys(["length", "size", "nrow"], "len(x)"),
    **dict.fromkeys(["avg", "average"], "mean(x)"),
    **dict.fromkeys(["std", "stdev"], "sd(x)"),
    **dict.fromkeys(["pr", "prob", "probability"], "P(event)"),
    **dict.fromkeys(["expect", "expectation", "ev"], "E(x)"),
    **dict.fromkeys(["i", "indicator"], "(condition)`, which counts as 0 or 1, as in `3 * (x > 0)"),
}

_R_FAMILIES = {
    "norm": "Normal",
    "binom": "Binomial",
    "bern": "Bernoulli",
    "pois": "Poisson",
    "beta": "Beta",
    "gamma": "Gamma",
    "exp": "Exponential",
    "unif": "Uniform",
    "t": "StudentT",
    "cauchy": "Cauchy",
    "lnorm": "LogNormal",
    "weibull": "Weibull",
    "chisq": "ChiSquared",
    "geom": "Geometric",
    "nbinom": "NegativeBinomial",
    "hyper": "Hypergeometric",
    "cat": "Categorical",
}
_R_PREFIXES = {"d": "pdf({}(...), x)", "p": "cdf({}(...), x)", "q": "quantile({}(...), q)"}


def function_habit(name: str, wants_law: bool) -> str | None:
    if wants_law and name in ("N", "n"):
        return "write `Normal(mean, sd)`, or `Normal(mean, var = ...)`"
    if (parts := re.fullmatch(r"([dpqr]?)(.+)", name)) and parts[2] in _R_FAMILIES:
        family = _R_FAMILIES[parts[2]]
        if wants_law:  # JAGS writes `x ~ dnorm(mean, precision)`
            note = "; its second argument is the sd, not the precision" * (name == "dnorm")
            return f"write `{family}(...)`{note}"
        if parts[1] in _R_PREFIXES:
            return f"write `{_R_PREFIXES[parts[1]].format(family)}`"
    spelling = _FUNCTIONS.get(name.casefold())
    return spelling and f"write `{spelling}`"

"""Series behind the special functions. They are plain arithmetic, so arrays pass through too."""

STIRLING_FROM = 12.0  # the asymptotic series for lgamma and its derivatives are exact from here on
SADDLE_FROM = 200.0  # above this shape, differences of lgamma lose too many digits
CENTRAL_FROM = 500.0  # the least shape for `central_correction`
CENTRAL_DEVIANCE = 8.0  # and its reach: four standard deviations
TINY_SHAPE = 0.02  # below this, nearly all mass lies so close to 0 that 1 - cdf cancels


def stirling_series(x: float) -> float:
    """lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2, for x >= STIRLING_FROM."""
    r = 1 / x / x
    late = 1 / 1680 - r * (1 / 1188 - r * 691 / 360360)
    return (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * late))) / x


def deviance_series(u: float) -> float:
    """u - log(1 + u), for |u| < 0.2."""
    v = u / (2 + u)
    r = v * v
    late = 1 / 9 + r * (1 / 11 + r * (1 / 13 + r * (1 / 15 + r / 17)))
    return v * (u - 2 * r * (1 / 3 + r * (1 / 5 + r * (1 / 7 + r * late))))


def beta_gap(x: float, a: float, b: float) -> float:
    """a - (a + b) x, without the rounding error of the sum or the product (Dekker)."""
    total = a + b
    b_part = total - a
    total_error = (a - (total - b_part)) + (b - b_part)
    total_high = total * 134217729.0 - (total * 134217729.0 - total)
    x_high = x * 134217729.0 - (x * 134217729.0 - x)
    rest = total_high * (x - x_high) + (total - total_high + total_error) * x
    return a - total_high * x_high - rest


def central_correction(z: float, s: float, r: float) -> float:
    """c such that the upper tail of a beta or gamma with large shapes is Q(z) + c phi(z).

    Here z is the signed root of twice the deviance. The standardized variable w obeys
    w w' = z (1 + s w - r w^2), and has density phi(z) z / w in z. The f are the Taylor
    coefficients of z / w; integrating by parts turns them into the g.
    """
    t = s * s
    late = t * (77 / 691200 * r * r + t * (571 / 21772800 * r + 571 / 261273600 * t))
    g7 = -(r * r * r * (r / 10240 + 17 / 89600 * t) + t * late)
    g6 = s * (r * r * (r / 630 + 4 / 2835 * t) + t * t * (r / 2430 + t / 25515))
    f6 = -(r * r * (r / 384 + 41 / 9600 * t) + t * t * (139 / 86400 * r + 139 / 777600 * t))
    g5 = f6 + 7 * g7
    g4 = s * (r * r / 210 + t * (r / 378 + t / 2835)) + 6 * g6
    g3 = r * r / 96 + t * (r / 144 + t / 864) + 5 * g5
    g2 = -s * (r / 15 + 2 / 135 * t) + 4 * g4
    g1 = r / 4 + t / 12 + 3 * g3
    g0 = -s / 3 + 2 * g2
    late = g4 + z * (g5 + z * (g6 + z * g7))
    return (g0 + z * (g1 + z * (g2 + z * (g3 + z * late)))) / (1 + g1)


def log_normal_tail_ratio(r: float) -> float:
    """log(z Q(z) / phi(z)) at r = 1 / z^2, for z >= 35."""
    return -r * (1 - r * (5 / 2 - r * (37 / 3 - r * (353 / 4 - r * 4081 / 5))))

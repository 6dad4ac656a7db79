import ast
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import special

from dslc.emit.module import emit
from dslc.ir import arrays
from dslc.ir.nodes import INF
from tests.emit import programs
from tests.emit.programs import REAL, argument, load, program, whole

ROOT = Path(__file__).parents[2]
TARGETS = ["python", "numpy"]
VALID = {
    "test": "positive", "dose": 0.1, "size": 5, "shares": [0.2, 0.3, 0.5], "trials": [4, 6],
    "wins": [1, 6], "seen": [3, None], "grid": [[0.5, 1], [1, 0.25]],
}  # fmt: skip


@pytest.fixture(scope="module")
def modules():
    return {(p.__name__, t): load(p(), t) for p in programs.ALL for t in TARGETS}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("compiled")
    for build in programs.ALL:
        for target in TARGETS:
            (path / f"{build.__name__}_{target}.py").write_text(emit(build(), target), "utf-8")
    return path


def test_python_results_have_plain_types(modules):
    lot = modules["lot", "python"]
    results = [lot[name](np.int64(20), 4.0) for name in ("answer", "mean", "square", "low")]
    assert results == ["accept", 1 / 6, 16, False]
    assert list(map(type, results)) == [str, float, int, bool]
    assert lot["risks"](n=20, x=2) == {"accept": 1000, "reject": 1800}


def test_numpy_takes_columns_and_scalars(modules):
    lot = modules["lot", "numpy"]
    x = np.array([4, 5, 200], dtype=np.uint8)
    assert lot["ACTIONS"][lot["answer"]([20, 20, 999], x)].tolist() == [
        "accept",
        "reject",
        "reject",
    ]
    assert lot["square"](1000, x).tolist() == [16, 25, 40_000]
    assert [lot[name](1000, x).dtype.kind for name in ("square", "low", "mean")] == ["i", "b", "f"]
    assert lot["size"]([5, 50], True).tolist() == ["small", "large"]
    assert lot["size"](5, [0, 1]).tolist() == ["small", "small"]
    assert lot["risks"](20, [2, 2])["reject"].tolist() == [1800, 1800]
    assert lot["mean"](20, 4) == 1 / 6
    assert lot["answer"](20, []).shape == (0,)
    with pytest.raises(ValueError, match=r"from 0 to 3, not 4 \(at \[1\]\)"):
        lot["answer"]([9, 3], [4, 4])
    with pytest.raises(ValueError, match="same number of rows"):
        lot["answer"]([9, 9], [1, 1, 1])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("x", [21, -1, 2.5, math.nan, math.inf, "3", None, 10**400, 1j, [[1]]])
def test_a_bad_count_is_named(modules, target, x):
    with pytest.raises(ValueError, match=r"^x must be"):
        modules["lot", target]["answer"](20, x)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("test", "maybe"), ("test", 3), ("dose", 0.07), ("dose", 0.55), ("dose", math.nan),
        ("size", 2), ("size", "5"), ("shares", [0.2, 0.3, 0.4]), ("shares", [0.5, 0.5]),
        ("shares", 1), ("shares", "abc"), ("shares", {0.2, 0.3, 0.5}), ("trials", [4, -1]),
        ("wins", [5, 6]), ("wins", [1, None]), ("seen", [10, None]), ("grid", [[0, 1], [1, 1]]),
        ("grid", [[1, 1], [1]]), ("grid", [1, 1]),
    ],
)  # fmt: skip
def test_each_kind_of_set_is_checked(modules, target, name, value):
    with pytest.raises(ValueError, match=name):
        modules["every_set", target]["total"](**{**VALID, name: value})


def test_a_bad_element_is_named_by_its_index(modules):
    with pytest.raises(ValueError, match=r"^grid\[1\]\[0\] must be a number in \(0, 1\], not 7$"):
        modules["every_set", "python"]["total"](**{**VALID, "grid": [[1, 1], [7, 1]]})


@pytest.mark.parametrize("target", TARGETS)
def test_each_kind_of_set_is_read(modules, target):
    module = modules["every_set", target]
    found = [module[name](**VALID) for name in ("echo", "product", "total", "trace", "largest")]
    assert found == ["positive", 120, 3, 0.75, 0.5]
    verdict = module["verdict"](**{**VALID, "test": "negative", "dose": 0.1 + 0.05})
    assert (verdict if target == "python" else module["ACTIONS"][verdict]) == "reject"
    assert module["total"](**{**VALID, "seen": None if target == "python" else [np.nan] * 2}) == 0


def test_numpy_labels_may_be_indexes_and_counts_do_not_wrap(modules):
    module = modules["every_set", "numpy"]
    assert module["echo"](**{**VALID, "test": [2, 1]}).tolist() == ["reject", "negative"]
    big = np.array([[4 * 10**9] * 2, [4, 6]])
    assert module["product"](**{**VALID, "trials": big, "wins": big}).tolist() == [8e19, 120]


@pytest.mark.parametrize("target", TARGETS)
def test_kernels_over_data_of_any_length(modules, target):
    module, x = modules["location", target], [1.0, 2.0, 3.0, 6.0]
    found = [module[name](x) for name in ("mean", "middle", "best", "upper", "distance", "median")]
    assert found == pytest.approx([3, 3, 3, 3 + 1.959963984540054 / 2, (2 * math.pi) ** -0.5, 2.5])
    assert list(module["centered"](x)) == [-2, -1, 0, 3]
    assert module["top"](x) == 4
    with pytest.raises(ValueError, match="length of x must be a whole number from 1 to 50"):
        module["mean"]([])


def test_numpy_rows_are_done_in_blocks(modules):
    x = np.random.default_rng(1).normal(size=(70_000, 3))
    assert np.allclose(modules["location", "numpy"]["centered"](x), x - x.mean(1, keepdims=True))
    assert np.allclose(modules["location", "numpy"]["mean"](x[:50]), x[:50].mean(1))


@pytest.mark.parametrize("target", TARGETS)
def test_a_function_of_few_values_is_a_table(modules, target):
    module = modules["few_counts", target]
    assert "_measure" not in module
    for n, x in [(1, 0), (6, 2), (5.0, np.int8(5))]:
        assert module["mean"](n, x) == pytest.approx((x + 1) / (n + 2), rel=1e-8)
    with pytest.raises(ValueError, match="impossible"):
        module["mean"](4, 3)
    with pytest.raises(ValueError, match="x must be"):
        module["mean"](4, 5)


@pytest.mark.parametrize("target", TARGETS)
def test_a_measure_that_reads_no_argument_is_built_once(modules, target):
    module = modules["history", target]
    found = [module["chance"](price, 0, [None, None]) for price in (3, 3.5)]
    assert found == pytest.approx([0.5, 0.8413447460685429])
    assert module["_weights"].cache_info().misses == 1


@pytest.mark.parametrize("target", TARGETS)
def test_a_missing_label_is_never_an_answer(modules, target):
    module = modules["history", target]
    assert module["yes"](1, 0, [None, "accept"]) == 1
    assert module["first"](1, 0, ["accept", None]) == ("accept" if target == "python" else 0)
    with pytest.raises(ValueError, match="undefined"):
        module["first"](1, 0, [None, "accept"])


def test_numpy_sums_whose_length_differs_between_rows(modules):
    k = np.array([0, 3, 100_000] + [1] * 300)
    found = modules["history", "numpy"]["harmonic"](0, k, [0, 0])
    assert found[:4] == pytest.approx([0, 11 / 6, 12.090146129863428, 1])


@pytest.mark.parametrize("target", TARGETS)
def test_a_table_over_each_kind_of_set(modules, target):
    module = modules["few_of_each", target]
    assert "_normal_cdf" not in module
    found = [
        module["score"](0.1 + 0.2, "accept", [2, None], [1, 2]),
        module["score"](0, None, [None, None], [0, 3]),
        module["part"](0.2, None, [1, 1], [0, 3]),
    ]
    assert found == pytest.approx(special.ndtr([1.2103, 0.05, 0.2]))
    for name in ("score", "part"):
        with pytest.raises(ValueError, match="split"):
            module[name](0, None, [1, 1], [1, 1])


def test_a_table_of_flags(modules):
    flags = np.random.default_rng(2).integers(0, 2, (200, 10))
    scores = flags @ np.arange(1, 11)
    risks = np.array([scores, np.full(200, 20), 70 - 1.5 * scores])
    python, numpy = (modules["diagnosis", target] for target in TARGETS)
    assert [python["answer"](row) for row in flags] == list(numpy["ACTIONS"][risks.argmin(0)])
    for dtype in (bool, np.uint8, float):
        assert numpy["answer"](flags.astype(dtype)).tolist() == risks.argmin(0).tolist()
    assert numpy["risks"](flags)["admit"].tolist() == risks[2].tolist()
    for module in (python, numpy):
        for bad in ([0] * 9, [2] + [0] * 9, [-1] + [1] * 9, 7):
            with pytest.raises(ValueError, match="result"):
                module["answer"](bad)


@pytest.mark.parametrize("target", TARGETS)
def test_the_specs_names_and_text_are_kept(modules, target):
    module, values = modules["hostile", target], [1.0] * 10
    assert module["class_"].__doc__.startswith(programs.HOSTILE_TEXT + "\n")
    assert module["class_"](*values) == ("None" if target == "python" else 1)
    found = [module[name](*values) for name in ("exp", "float", "max", "ValueError", "故障率")]
    assert found == pytest.approx([math.exp(0.2), math.log(11), 10, 10, 1])
    with pytest.raises(ValueError, match="lambda__ must"):
        module["max"](-1, *values[1:])


def test_a_rule_that_randomizes_takes_its_draw(modules):
    test = modules["randomized", "python"]["test"]
    assert [test(2, u=0.2), test(2, u=0.3)] == ["accept", "reject"]
    assert modules["randomized", "numpy"]["test"](2, u=[0.2, 0.3]).tolist() == [0, 1]
    with pytest.raises(ValueError, match=r"u must be a number in \[0, 1\)"):
        test(2, u=1.0)


@pytest.mark.parametrize("target", TARGETS)
def test_sums_of_data_keep_their_digits(target):
    n = argument("n", whole(0, INF))
    x = argument("x", REAL, n.symbol)
    total = load(program([n, x], total=arrays.total(x.symbol)), target)["total"]
    data = [0.1] * 100_000
    found = total(data) if target == "python" else total(np.array([data, data], order="F"))[0]
    assert found == pytest.approx(10_000, rel=1e-14)


def test_python_modules_import_the_standard_library_only(folder):
    for path in folder.glob("*_python.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"), feature_version=(3, 9))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                name = getattr(node, "module", node.names[0].name)
                assert name.partition(".")[0] in sys.stdlib_module_names


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, **options)


def test_the_bytes_do_not_depend_on_the_process(folder):
    script = "from tests.emit.programs import *; print(emit(location(), 'python'), end='')"
    done = run(sys.executable, "-c", script, env={**os.environ, "PYTHONHASHSEED": "7"})
    assert done.stdout == (folder / "location_python.py").read_text("utf-8")


@pytest.mark.parametrize(
    "command",
    [
        ("ruff", "check", "--isolated"),
        ("ruff", "check", "--config", "pyproject.toml"),
        ("mypy", "--strict"),
    ],
)
def test_modules_pass_the_linters(folder, command):
    done = run(sys.executable, "-m", *command, str(folder))
    assert done.returncode == 0, done.stdout


def test_python_modules_run_on_python_3_9(folder):
    python = os.environ.get("DSLC_PYTHON39") or shutil.which("python3.9")
    if not python or run(python, "-V").returncode:
        pytest.skip("no python3.9 on PATH, and DSLC_PYTHON39 is not set")
    script = (
        f"import sys; sys.path.insert(0, {str(folder)!r})\n"
        + "".join(f"import {build.__name__}_python\n" for build in programs.ALL)
        + "print(round(location_python.middle([1, 2, 6]), 6), 'typing' in sys.modules)"
    )
    assert run(python, "-I", "-S", "-c", script).stdout == "3.0 False\n"

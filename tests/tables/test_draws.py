import sys

import h5py
import numpy as np
import pytest

import dslc

THETA = np.random.default_rng(0).normal([1, 5, 9], 1, size=(2, 20, 3)).round(3)
FLAT = THETA.reshape(40, 3)
ARRAY = 'parameter theta[3] in real\nprior theta ~ Draws("{}", "theta")'
ARMS = "type Arm = {{a, b, c}}\n" + ARRAY.replace("[3]", "[Arm]")
SCALAR = 'parameter mu in [0, 10]\nprior mu ~ Draws("{}", "mu")'


@pytest.fixture
def load(tmp_path):
    def load(template, file, content=None):
        if content is not None:
            (tmp_path / file).write_text(content)
        (tmp_path / "a.bdl").write_text(template.format(file))
        return dslc.load(tmp_path / "a.bdl")

    return load


def mistake(load, *arguments):
    with pytest.raises(dslc.SpecError) as raised:
        load(*arguments)
    found = raised.value.diagnostics[0]
    assert arguments[1] in found.message
    return found.code, found.message


def rows(values):
    return "".join(",".join(map(str, row)) + "\n" for row in values)


def cmdstan(warmup=0, count=40):
    return (
        "# stan_version_major = 2\n# method = sample (Default)\n#   sample\n"
        f"#     num_samples = 80\n#     num_warmup = 10\n#     save_warmup = {int(warmup > 0)}\n"
        "#     thin = 2\nlp__,theta.1,theta.2,theta.3\n"
        + rows([[0, 99, 99, 99]] * warmup)
        + "# Adaptation terminated\n# 1, 1, 1\n"
        + rows([0, *row] for row in FLAT[:count])
    )


def netcdf(path, values=THETA, labels=None):
    with h5py.File(path, "w") as root:
        theta = root.create_dataset("posterior/theta", data=values)
        root["posterior/mu"] = values[..., 1]
        if labels:
            root["posterior/arm"] = np.array(labels, dtype=h5py.string_dtype())
            root["posterior/arm"].make_scale()
            theta.dims[2].attach_scale(root["posterior/arm"])


def assert_paired(spec):
    assert spec.query("E(theta)").value == pytest.approx(FLAT.mean(axis=0), rel=1e-12)
    assert spec.query("E(prod(theta))").value == pytest.approx(FLAT.prod(axis=1).mean(), rel=1e-12)


@pytest.mark.parametrize(
    "content",
    [
        cmdstan(),
        cmdstan(warmup=5) + "#  Elapsed Time: 0.1 seconds\n",
        "theta[1],theta[2],theta[3]\n" + rows(FLAT),
        "theta[2],theta[0],theta[1]\n" + rows(FLAT[:, [2, 0, 1]]),
        "theta.1;theta.2;theta.3\n" + rows(FLAT + 1e-13).replace(",", ";").replace(".", ","),
    ],
    ids=["cmdstan", "warm-up", "brackets", "from zero", "decimal commas"],
)
def test_csv(load, content):
    assert_paired(load(ARRAY, "fit.csv", content))


def test_a_matrix_in_stans_column_order(load):
    text = 'parameter m[2, 2] in real\nprior m ~ Draws("{}", "m")'
    spec = load(text, "fit.csv", "m.1.1,m.2.1,m.1.2,m.2.2\n1,2,3,4\n3,4,5,6\n")
    assert spec.query("E(m[1, 2])").value == 4


def test_netcdf(load, tmp_path):
    netcdf(tmp_path / "fit.nc")
    assert_paired(load(ARRAY, "fit.nc"))
    spec = load(SCALAR + "\n" + ARRAY.format("./fit.nc"), "fit.nc")
    assert spec.query("P(mu == theta[2])").value == pytest.approx(1)
    assert spec.query("Quantile(mu, 0.25)").value == np.sort(FLAT[:, 1])[9]


def test_labels_go_by_name(load, tmp_path):
    netcdf(tmp_path / "fit.nc", THETA[..., ::-1], ["c", "b", "a"])
    assert_paired(load(ARMS, "fit.nc"))
    assert_paired(load(ARMS, "fit.csv", "theta[c],theta[b],theta[a]\n" + rows(FLAT[:, ::-1])))
    netcdf(tmp_path / "other.nc", THETA, ["a", "b", "x"])
    assert mistake(load, ARMS, "other.nc")[0] == "size-mismatch"


def test_one_element(load):
    spec = load(SCALAR.replace('"mu"', '"theta[2]"'), "fit.csv", cmdstan())
    assert spec.query("E(mu)").value == pytest.approx(FLAT[:, 1].mean())


def test_data_reweigh_the_rows(load):
    spec = load(SCALAR + "\nlikelihood x ~ Poisson(mu)", "fit.csv", "mu\n1\n2\n")
    assert spec.query("P(mu == 2) given x = 0").value == pytest.approx(1 / (1 + np.e))


@pytest.mark.parametrize(
    ("template", "content", "code", "cause"),
    [
        (ARRAY, None, "missing-file", "no file"),
        (ARRAY, cmdstan(count=39), "cut-short", "promises 40 draws, but it has 39"),
        (ARRAY, cmdstan()[:-2], "cut-short", "last one"),
        (ARRAY, cmdstan()[:-10], "ragged-row", "cells"),
        (SCALAR, cmdstan(), "missing-column", "`mu`"),
        (ARRAY, "theta.1,theta.2\n1,2\n3,4\n", "size-mismatch", "2 columns"),
        (SCALAR, "mu\n1\nnan\n", "not-a-number", "row 3"),
        (SCALAR, "mu,x\n1,2\n,3\n", "empty-cell", "row 3"),
        (SCALAR, "mu\n", "empty-file", "0 of"),
        (SCALAR, "mu\n1\n10.5\n2\n", "outside-space", "row 3"),
        (SCALAR.replace("[0, 10]", "0..10"), "mu\n1\n2.5\n7\n", "outside-space", "row 3"),
    ],
    ids=range(11),
)
def test_bad_csv(load, template, content, code, cause):
    found, message = mistake(load, template, "fit.csv", content)
    assert found == code
    assert cause in message


def test_bad_netcdf(load, tmp_path, monkeypatch):
    path, values = tmp_path / "fit.nc", THETA.copy()
    values[1, 3, 1] = np.nan
    netcdf(path, values)
    assert "chain 1, draw 3 of `mu`" in mistake(load, SCALAR, "fit.nc")[1]
    assert mistake(load, SCALAR.replace('"mu"', '"nu"'), "fit.nc")[0] == "missing-column"
    assert mistake(load, ARRAY.replace("[3]", "[4]"), "fit.nc")[0] == "size-mismatch"
    path.write_bytes(path.read_bytes()[:-100])
    assert "cut short" in mistake(load, SCALAR, "fit.nc")[1]
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert mistake(load, SCALAR, "fit.nc")[0] == "missing-extra"

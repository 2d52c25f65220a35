"""--covariate: estimates against statsmodels and R, identities, refusals, and what the reports say."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import difkit
from difkit.analysis.covariates import people as blocks
from difkit.analysis.covariates import regression, sampling

from remedies import assert_remedied, every_remedy_is_met, refused
from support import SHARED, as_frame, exam

EFFECTS = ["effect", "effect_se", "crossing_effect", "crossing_effect_se", "difference"]
KEYS = ["group", "focal", "item"]


def people(n=1500, items=8, categories=2, seed=0):
    """Q1 is 1.2 logits harder over 2 SD of age. `school` goes with age, and `group` has a gap but no DIF."""
    rng = np.random.default_rng(seed)
    z, focal = rng.normal(size=n), rng.random(n) < 0.4
    school = np.array(["a", "b", "c"])[np.digitize(z + rng.normal(0, 0.6, n), [-0.7, 0.5])]
    logit = np.outer(rng.normal(size=n) - 0.3 * z - 0.5 * focal, rng.uniform(1, 1.8, items))
    logit += rng.uniform(-1, 1, items)
    logit[:, 0] -= 0.6 * z
    draw, steps = rng.random(logit.shape), np.linspace(-1, 1, categories - 1) if categories > 2 else [0]
    scores = sum(draw < expit(logit - step) for step in steps)
    return as_frame(scores, np.where(focal, "foc", "ref"), age=50 + 15 * z, school=school)


def adjusted(data, **options):
    return difkit.analyze(data, **{"items": "Q*", "group": "group", "covariate": ["age", "school"]} | options)


def blanked(data, share=0.1):
    rng = np.random.default_rng(1)
    items = [name for name in data.columns if name.startswith("Q")]
    return data.with_columns(pl.when(pl.Series(rng.random(len(data)) > share)).then(pl.col(q)) for q in items)


def assert_same(one, other, columns=EFFECTS, tolerance=1e-6):
    frames = (result.items.sort(KEYS).select(*KEYS, *columns) for result in (one, other))
    assert_frame_equal(*frames, abs_tol=tolerance, rel_tol=0)
    assert one.items["effect"].null_count() < len(one.items)


def flags(result):
    return set(result.items.filter(evidence="flagged").select("item", "group").iter_rows())


def terms(data):
    """Return (person, term): 1, the focal group, age in SDs, and the schools but the largest, b."""
    age = data["age"].to_numpy()
    labels = (
        data["group"] == "foc",
        (age - age.mean()) / age.std(),
        data["school"] == "a",
        data["school"] == "c",
    )
    return np.column_stack([np.ones(len(data)), *labels])


def lines(basis, u, y, **fitting):
    """Return statsmodels' height, slope and their covariance for the contrasts of group, age, a and c."""
    design = np.column_stack([basis[:, 1:], basis * u[:, None], u**2])
    if y.max() > 1:
        fit = OrderedModel(y, design, distr="logit").fit(method="newton", disp=False)
    else:
        fit = sm.Logit(y, sm.add_constant(design, prepend=False)).fit(disp=False, **fitting)
    for term, size in enumerate([-1, -2, -1, -1]):
        both = [term, term + 5]
        yield size * fit.params[both], size**2 * fit.cov_params()[np.ix_(both, both)], fit.params


@pytest.mark.parametrize("categories", [2, 4])
def test_the_effects_are_statsmodels_on_kelleys_estimates(categories):
    data = people(600, categories=categories)
    scores, basis = data.select("^Q.*$").to_numpy(), terms(data)
    residuals = scores[:, 1:] - basis @ np.linalg.lstsq(basis, scores[:, 1:])[0]
    rest = residuals.sum(1)
    alpha = 7 / 6 * (1 - residuals.var(0).sum() / rest.var())
    true = scores[:, 1:].sum(1) - (1 - alpha) * rest
    u = (true - true.mean()) / true.std()

    found = adjusted(data).items.filter(item="Q1")
    for term, (row, (line, covariance, b)) in enumerate(
        zip(found.iter_rows(named=True), lines(basis, u, scores[:, 0]), strict=True), 1
    ):
        best = -covariance[0, 1] / covariance[1, 1]
        middle = basis.mean(0)
        middle[[3, 4] if term > 2 else term] = 0
        middle[term] = 0 if row["group"] == "age" else 0.5
        blur = (middle @ b[4:9] + 2 * b[9] * best) ** 2 * alpha * (1 - alpha) * rest.var() / true.var()
        expected = np.array([line @ [1, best], line[1]]) / np.sqrt(1 - 0.346 * blur)
        assert [row["unlinked_effect"], row["unlinked_crossing_effect"]] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("cluster", [None, "class"])
def test_the_errors_are_statsmodels(cluster):
    data = people(items=9).with_columns(
        total=pl.sum_horizontal("^Q[3-9]$"), **{"class": np.arange(1500) % 40}
    )
    total = data["total"].to_numpy()
    u, keywords = (
        (total - total.mean()) / total.std(),
        {"groups": data["class"].to_numpy(), "use_correction": False},
    )
    fitting = {"cov_type": "cluster", "cov_kwds": keywords} if cluster else {}
    # Two items are not linked, and an outside score is not corrected.
    found = adjusted(data, items="Q1,Q2", match="total", cluster=cluster).items.filter(item="Q1")
    both = (lines(terms(data), u, data["Q1"].to_numpy(), **how) for how in ({}, fitting))
    for row, (line, of_fit, _), (_, covariance, _) in zip(found.iter_rows(named=True), *both, strict=True):
        reading, covariance = (
            np.array([1, -of_fit[0, 1] / of_fit[1, 1]]),
            covariance * (40 / 39 if cluster else 1),
        )
        expected = [
            line @ reading,
            np.sqrt(reading @ covariance @ reading),
            line[1],
            np.sqrt(covariance[1, 1]),
        ]
        assert [row[name] for name in EFFECTS[:4]] == pytest.approx(expected, abs=1e-5)


@pytest.mark.skipif(not (SHARED / "data/phq9.csv").exists(), reason="needs the outside data")
def test_a_stratified_design_is_as_in_r():
    """svyglm and svyolr of R's survey: item ~ u * (sex + z + language) + I(u^2), u and z weighted z-scores."""
    data = pl.read_csv(SHARED / "data/phq9.csv").filter(pl.all_horizontal(pl.col("^DPQ.*$") <= 3))
    data = data.with_columns(total=pl.sum_horizontal("^DPQ0[3-9]0$"), DPQ010=pl.col("DPQ010").clip(0, 1))
    design = {"weights": "weight", "strata": "stratum", "cluster": "psu", "match": "total"}
    found = difkit.analyze(data, items="DPQ010,DPQ020", covariate=["sex", "age", "language"], **design).items
    in_r = {
        ("DPQ010", "sex"): (0.116543884, 0.085658064),
        ("DPQ010", "age"): (0.067368807, 0.077724902),
        ("DPQ010", "language"): (-0.14146256, 0.13492273),
        ("DPQ020", "sex"): (0.082528304, 0.072743494),
        ("DPQ020", "age"): (0.062957715, 0.059753854),
        ("DPQ020", "language"): (0.078883551, 0.145374286),
    }
    for (item, group), (slope, se) in in_r.items():
        row, span = found.filter(item=item, group=group), 2 if group == "age" else 1
        assert row["crossing_effect"].item() == pytest.approx(-span * slope, abs=1e-5)
        # svyglm takes the expected information, which is the observed one here, and svyolr a numerical one.
        assert row["crossing_effect_se"].item() == pytest.approx(span * se, rel=1e-3)


@pytest.mark.parametrize("kind", ["plain", "ordered", "blanks", "forms", "survey", "field test", "anchor"])
def test_one_group_alone_comes_close_to_the_plain_verdict(kind):
    scores, group = exam(1500, 16, gap=0.6, harder=[0.7], categories=4 if kind == "ordered" else 2)
    rng, form = np.random.default_rng(0), np.arange(3000) % 3
    if kind == "forms":
        scores = np.where(form[:, None] == np.arange(16) % 4, np.nan, scores)
    data = as_frame(scores, group, booklet=form, w=rng.lognormal(0, 0.5, 3000), c=rng.integers(0, 50, 3000))
    data = blanked(data) if kind == "blanks" else data
    options = {
        "forms": {"form": "booklet"},
        "survey": {"weights": "w", "cluster": "c"},
        "field test": {"field_test": "Q1,Q2"},
        "anchor": {"anchor": "Q5:Q16"},
    }.get(kind, {}) | {"items": "Q*"}
    plain, alone = (difkit.analyze(data, **{role: "group"}, **options) for role in ("group", "covariate"))
    assert_same(plain, alone, tolerance=0.06)
    assert_same(plain, alone, ["effect_se", "difference"], 0.01)
    assert_same(plain, alone, ["beta2", "mh_log_or"])
    assert ("Q1", "group") in flags(alone)


def test_dif_is_blamed_on_the_variable_that_has_it():
    data = people(5000).with_columns(old=pl.col("age") > 50)
    plain = difkit.analyze(data, items="Q*", group=["school", "old"])
    assert flags(plain) == {("Q1", "school"), ("Q1", "old")}
    assert any("both 'school' and 'old': Q1" in note and "--covariate old" in note for note in plain.notes)

    result = adjusted(data)
    assert flags(result) == {("Q1", "age")}
    row = result.items.filter(item="Q1", group="age").row(0, named=True)
    assert (row["reference"], row["focal"], row["favors"]) == ("35", "65", "35")
    assert row["effect_low"] < 1.2 < row["effect_high"]
    assert row["beta2"] is row["mh_p"] is row["ets_label"] is row["highest"] is None
    assert result.score_effects.filter(group="age")["points"].item() == pytest.approx(row["difference"])
    curve = result.curves.filter(item="Q1", group="age")
    assert (curve["fitted_reference"] > curve["fitted_focal"]).all()


def test_unrelated_groupings_bring_no_suggestion():
    scores, group = exam(2000, harder=[1.0])
    other = np.arange(4000) % 2
    scores[:, 0] &= np.random.default_rng(0).random(4000) > 0.4 * other
    result = difkit.analyze(as_frame(scores, group, other=other), items="Q*", group=["group", "other"])
    assert flags(result) == {("Q1", "group"), ("Q1", "other")}
    assert not any("--covariate" in note for note in result.notes)


def test_order_units_and_roles_change_nothing():
    data = blanked(people(categories=3))
    result = adjusted(data)
    assert_same(result, adjusted(data.sample(fraction=1, shuffle=True, seed=1)))
    assert_same(result, adjusted(data, group=["school", "group"], covariate=["age", "group"]))
    born = adjusted(data.with_columns(age=2e6 - 12 * pl.col("age"))).items
    for name, sign in (("age", -1), ("school", 1)):
        expected = sign * result.items.filter(group=name)["effect"].to_numpy()
        assert born.filter(group=name)["effect"].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_a_weight_of_two_is_a_repeated_row():
    data = blanked(people()).with_columns(w=1 + np.arange(1500) % 2)
    repeated = pl.concat([data, data.filter(w=2)])
    assert_same(adjusted(data, weights="w"), adjusted(repeated), ["effect", "crossing_effect"], 1e-5)


def test_replicate_weights_give_the_errors_of_their_clusters(monkeypatch):
    cluster, weight = np.arange(1500) % 30, np.random.default_rng(0).lognormal(0, 0.4, 1500)
    replicates = {f"r{k}": weight * (cluster != k) * 30 / 29 for k in range(30)}
    data = people(categories=3).with_columns(c=cluster, w=weight, **replicates)
    jackknife = adjusted(data, weights="w", replicate_weights="r*", replicate_method="jk1")
    monkeypatch.setattr(sampling, "MOST_TOTALS", 500)
    assert_same(jackknife, adjusted(data, weights="w", cluster="c"), tolerance=1e-5)


def test_many_examinees_are_streamed_to_the_same_estimates(monkeypatch):
    data = blanked(people(6000, categories=3)).sort("school")
    whole = adjusted(data)
    for module, name, value in (
        (blocks, "SUBSAMPLE", 2500),
        (blocks, "OF_EACH_LABEL", 500),
        (regression, "MOST_HELD", 0),
    ):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 10_000)
    assert_same(whole, adjusted(data), tolerance=0.005)


def test_pooled_compares_each_label_with_the_others():
    data = people(4000)
    pooled = adjusted(data, pooled=True).items.filter(focal="c")
    merged = adjusted(data.with_columns(school=pl.col("school").replace("a", "b"))).items.filter(focal="c")
    assert set(pooled["reference"]) == {"non-c"}
    assert np.abs(pooled["effect"] - merged["effect"]).max() < 0.15


def test_scales_and_subsets_are_analysed_as_if_alone():
    data = people(2000, 10).with_columns(wave=np.arange(2000) % 2)
    parts = adjusted(data, items=(), scale=["one=Q1:Q5", "two=Q6:Q10"], by="wave", covariate="school")
    alone = adjusted(data.filter(wave=1), items="Q1:Q5", covariate="school")
    assert_same(parts.part(subset=1, scale="one"), alone)


def test_a_subset_on_one_side_of_the_mean_is_still_adjusted():
    data = people(6000).with_columns(old=pl.col("age") > pl.col("age").mean())
    part = adjusted(data, by="old", reference=["ref", "a"]).part(subset="true")
    assert_same(part, adjusted(data.filter("old"), reference=["ref", "a"]))


def test_an_item_that_a_group_was_not_given_is_in_nobodys_score():
    data = people().with_columns(Q8=pl.when(pl.col("group") == "ref").then("Q8"))
    result = adjusted(data)
    assert result.items.filter(item="Q8")["status"].to_list() == ["too_few", "ok", "ok", "ok"]
    assert result.items.filter(item="Q8")["effect"].null_count() == 1
    columns = ["unlinked_effect", "unlinked_crossing_effect"]
    assert_frame_equal(
        result.items.filter(pl.col("item") != "Q8")[columns], adjusted(data.drop("Q8")).items[columns]
    )


def test_an_item_bank_is_as_its_wide_form():
    data = people(items=6).with_columns(id=np.arange(1500), theta=pl.sum_horizontal("^Q.*$") / 2)
    wide = blanked(data, 0.5).filter(pl.any_horizontal(pl.col("^Q.*$").is_not_null()))
    long = wide.unpivot(index=["id", "theta", "group", "age", "school"]).drop_nulls()
    as_long = adjusted(long, items=(), long="id,variable,value", match="theta")
    assert_same(as_long, adjusted(wide, match="theta"))


def test_separation_gives_a_finite_effect_and_a_flag():
    data = people().with_columns(Q2=pl.col("Q2") * (pl.col("school") != "a"))
    result = adjusted(data, as_is=True)
    row = result.items.filter(item="Q2", focal="a").row(0, named=True)
    assert (row["severity"], row["favors"]) == ("C", "b")
    assert 3 < row["effect"] < 15
    assert any("Q2 perfectly" in note for note in result.notes)


def test_a_rare_label_is_not_judged_and_harms_nothing():
    data = people(3000)
    rare = adjusted(
        data.with_columns(school=pl.when(pl.int_range(3000) < 2).then(pl.lit("d")).otherwise("school"))
    )
    assert set(rare.items.filter(focal="d")["status"]) == {"too_few"}
    others = rare.items.filter(pl.col("focal") != "d")["effect"]
    assert np.abs(others - adjusted(data).items["effect"]).max() < 0.03
    assert not any("perfectly" in note for note in rare.notes)


def test_people_with_an_unknown_value_are_left_out():
    data = people().with_columns(age=pl.when(pl.int_range(1500) % 4 > 0).then("age"))
    result = adjusted(data)
    assert_same(result, adjusted(data.drop_nulls()))
    assert result.left_out == (("a blank in 'age'", 375),)
    assert result.cautions[0].remedies[0].settings == {"covariate": ("school",)}


_REF, _EVEN = pl.col("group") == "ref", pl.int_range(500) % 2 == 0
REFUSALS = [
    (
        {"born": 2027 - pl.col("age")},
        {"covariate": ["age", "born"]},
        "'age' and 'born' follow from each other",
    ),
    ({"town": pl.col("school") == "a"}, {"covariate": ["school", "town"]}, "'school' and 'town' follow"),
    (
        {"booklet": pl.col("school")},
        {"covariate": "school", "form": "booklet"},
        "'school' and the form follow",
    ),
    ({"age": pl.when(pl.col("group") == "ref").then("age")}, {}, "'group' has nothing to compare"),
    ({"age": pl.when(pl.int_range(500) > 0).then("age").otherwise(452)}, {}, "In 1 of the rows, 'age'"),
    ({}, {"match": "age", "as_is": True}, "matched on 'age'"),
    ({"school": pl.format("s{}", pl.int_range(500) % 125)}, {"covariate": "school"}, "120 labels"),
    ({}, {"verdict": "ets"}, "--verdict ets"),
    ({}, {"calibrate": True}, "--calibrate"),
    ({}, {"match_irt": True}, "--match-irt"),
    (
        {"age": pl.when(_EVEN).then("age"), "school": pl.when(~_EVEN).then("school")},
        {"covariate": ["age", "school"]},
        "Every examinee has a blank",
    ),
    (
        {"Q1": pl.when(_REF).then("Q1"), "Q2": pl.when(pl.col("school") != "a").then("Q2")},
        {"items": "Q1:Q3", "covariate": "school", "as_is": True},
        "fewer than two were given to all",
    ),
]


def test_refusals_have_remedies():
    with every_remedy_is_met(difkit.analysis.covariates):
        for columns, changes, cause in REFUSALS:
            data = people(500).with_columns(**columns)
            options = {"items": "Q*", "group": "group", "covariate": "age"} | changes
            assert cause in refused(data, **options).cause
            assert_remedied(data, **options)


def test_a_number_too_large_to_square_is_refused():
    with pytest.raises(difkit.InputError, match="'age' holds numbers too large"):
        adjusted(people().with_columns(age=pl.col("age") * 1e200))


def test_a_value_that_nobody_has_is_pointed_out():
    [caution] = adjusted(people().with_columns(age=(pl.col("age") - 55).clip(0))).cautions
    assert "never occurs" in caution.text
    assert not adjusted(
        people().with_columns(age=(pl.col("age") - 55).clip(0)), **caution.remedies[0].settings
    ).cautions


def test_the_methods_paragraph_names_no_test_that_was_not_reported():
    steps = adjusted(people(categories=3), group=(), covariate="age").procedure.steps
    assert {"continuous", "regression_calibration"} <= set(steps)
    assert not {"tests", "classes", "ordered"} & set(steps)


def test_the_same_people_twice_are_rejected_as_often_as_alpha_says():
    rng, p = np.random.default_rng(0), []
    for _ in range(30):
        trait, lean = rng.normal(size=(300, 1)), rng.normal(0, 1, (300, 10))
        logit = 1.5 * np.vstack([trait, 0.8 * trait + rng.normal(-0.5, 0.6, trait.shape)]) + np.tile(
            lean, (2, 1)
        )
        scores = (rng.logistic(size=logit.shape) + logit).clip(-1, 1).round() + 1
        data = as_frame(scores, np.repeat(["before", "after"], 300), person=np.tile(np.arange(300), 2))
        p += difkit.analyze(data, items="Q*", group="group", cluster="person").items["effect_p"].to_list()
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.08


def test_the_report_says_what_was_adjusted_for(tmp_path):
    adjusted(people()).save(tmp_path / "result.json")
    difkit.load(tmp_path / "result.json").save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in (
        "held group, age and school together",
        "Carroll, R. J.",
        "1 SD below and above",
        "Adjusted effects",
    ):
        assert words in page

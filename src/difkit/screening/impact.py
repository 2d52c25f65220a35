"""Impact: how far the groups' scores differ, whatever the cause."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.data.responses import BLANK, Chunk, Comparisons, Responses, Survey
from difkit.methods.distributions import two_sided
from difkit.methods.moments import cohen_d
from difkit.screening.classical import beyond_rounding, ratio, standard_deviation
from difkit.screening.passes import Subgroup, Sums, add_up, compared, form_codes
from difkit.tables.counter import Counter
from difkit.tables.sampling import between_clusters, most_df


def share_of_points(block: Chunk, top: Ints, scored: Bools) -> Floats:
    """Return each examinee's points on the `scored` items, over what their answers could earn; NaN without any."""
    scores, top = block.scores if scored.all() else block.scores.compress(scored, axis=1), top[scored]
    if scores.min() > BLANK:
        return scores.sum(axis=1, dtype=np.int32) / top.sum()
    answered = scores > BLANK
    return ratio((scores * answered).sum(axis=1, dtype=np.int32), answered @ top.astype(np.float64))


def impact(responses: Responses, offered: Bools, *, outside: bool = False) -> Iterator[dict[str, object]]:
    """Yield a row for each comparison, and for each booklet that both groups took.

    The score is the total, prorated where there are blanks, or with `outside` the outside score.
    """
    if not responses.groupings:
        return
    scored = responses.operational
    points = offered @ (responses.top * scored)

    def work(_: Subgroup, block: Chunk) -> Sums:
        form = form_codes(block)
        score = block.match if outside else share_of_points(block, responses.top, scored) * points[form]
        assert score is not None
        return _score_sums(block, score, form, len(points), responses.survey)

    people = _without_items(responses) if outside else responses
    sums = add_up(people, compared(responses), work)
    for index, grouping in enumerate(responses.groupings):
        zones = _zones(people, index)
        for focal in grouping.focal:
            pair = [grouping.reference, focal]
            first, second = (sums.get(Subgroup(index, label)) for label in pair)
            labels = {"reference": grouping.labels[grouping.reference], "focal": grouping.labels[focal]}
            for form, name in enumerate(responses.forms or [None]):
                if first and second and first["n"][form] and second["n"][form]:
                    both = {key: np.array([first[key][form], second[key][form]]) for key in first}
                    found = _compare(both, responses, zones[pair])
                    yield {"group": grouping.name, **labels, "form": name, **found}


def _without_items(responses: Responses) -> Responses:
    """Return the examinees alone. An item bank has them ready, and its rows would be slow to make dense."""
    bare = responses.select(np.arange(0))
    return bare if responses.matched_on.has_totals else replace(bare, chunks=responses.people)


def _zones(responses: Responses, index: int) -> Floats:
    """Return the effective number of replicate zones that each label lies in; NaN without replicates."""
    if responses.survey and responses.survey.replicates:
        return Counter(Comparisons.of(responses, index)).zones
    return np.full(len(responses.groupings[index].labels), np.nan)


def t_tests(n: Array, mean: Array, sd: Array) -> dict[str, float]:
    """Compare two groups, given as (reference, focal) pairs. Positive values mean a higher reference mean.

    Cohen's d divides by the pooled SD, and r2 = t^2 / (t^2 + df) is the share of the scores' variance that
    lies between the groups.

    >>> found = t_tests(np.array([200, 200]), np.array([45.14, 42.51]), np.array([11.03, 12.62]))
    >>> round(found["t"], 2), round(found["r2"], 4)
    (2.22, 0.0122)
    """
    difference, df = mean[0] - mean[1], n.sum() - 2
    # A group of one has no SD, and adds nothing to the pooled one.
    variances, errors = np.nan_to_num(sd) ** 2, sd**2 / n
    se = np.sqrt(ratio((n - 1) @ variances, df) * (1 / n).sum())
    t = ratio(difference, se)
    welch_t = ratio(difference, np.sqrt(errors.sum()))
    welch_df = ratio(errors.sum() ** 2, ratio(errors**2, n - 1).sum())
    found = {"difference": difference, "se": se, "t": t, "df": df, "p": two_sided(t, df)}
    found |= {"welch_t": welch_t, "welch_df": welch_df, "welch_p": two_sided(welch_t, welch_df)}
    found |= {"cohen_d": cohen_d(mean, variances, n) if se > 0 else np.nan, "r2": ratio(t**2, t**2 + df)}
    return {name: float(value) for name, value in found.items()}


def _score_sums(block: Chunk, score: Floats, form: Array, forms: int, survey: Survey | None) -> Sums:
    """Return sums whose first axis is the form."""
    scored = ~np.isnan(score)
    score, weight = np.where(scored, score, 0), block.weights_or_ones * scored
    terms = {"n": scored, "weight": weight, "score": weight * score, "square": weight * score**2}
    sums = {name: np.bincount(form, values, forms) for name, values in terms.items()}
    if survey and block.replicate_weights is not None:
        in_form = (form == np.arange(forms)[:, None]) * scored
        sums["replicate_weight"] = in_form @ block.replicate_weights
        sums["replicate_score"] = (in_form * score) @ block.replicate_weights
    elif survey and block.cluster is not None:
        cell, cells = form * survey.clusters + block.cluster, forms * survey.clusters
        for name in ("weight", "score"):
            sums[f"cluster_{name}"] = np.bincount(cell, terms[name], cells).reshape(forms, -1)
    elif survey:
        for name in ("weight", "score", "square"):
            sums[f"reweighted_{name}"] = np.bincount(form, weight * terms[name], forms)
    return sums


def _compare(sums: Sums, responses: Responses, zones: Floats) -> dict[str, float]:
    """Compare two groups from sums whose first axis is (reference, focal)."""
    n, weight = sums["n"], sums["weight"]
    mean = sums["score"] / weight
    squares = beyond_rounding(sums["square"] - weight * mean**2, sums["square"])
    sd = standard_deviation(squares, weight, n)
    found = t_tests(n, mean, sd)
    if responses.survey:
        df = _design_df(sums, responses.survey, zones)
        # A group that lies in one cluster would seem to have no sampling error at all.
        se = np.sqrt(_design_variance(sums, mean, responses.survey, responses.n_examinees)) if df else np.nan
        t = ratio(found["difference"], se)
        between = found["difference"] ** 2 / (1 / weight).sum()
        found |= {"se": se, "t": float(t), "df": df, "p": float(two_sided(t, np.asarray(df)))}
        found |= dict.fromkeys(("welch_t", "welch_df", "welch_p"), np.nan)
        found["r2"] = float(ratio(between, between + squares.sum()))
    for name, pair in (("n", n), ("mean", mean), ("sd", sd)):
        found[f"{name}_reference"], found[f"{name}_focal"] = pair
    return found


def _design_df(sums: Sums, survey: Survey, zones: Floats) -> float:
    """Return the units less the strata less 1, as R's survey does, unless a group lies in under half of them.

    That group's mean then rests on its own units, counted by Kish's formula, and they give the df.
    """
    most = np.inf
    if survey.replicates:
        units, own = survey.replicates, zones
    elif survey.clusters:
        weight = sums["cluster_weight"]
        units = int(np.count_nonzero(weight.sum(axis=0)))
        own = weight.sum(axis=1) ** 2 / np.vecdot(weight, weight)
        most = max(most_df(np.flatnonzero(weight.sum(axis=0)), survey.strata) - 1, 1)
    else:
        return float(sums["n"].sum() - 2)
    fewest = max(float(own.min().round()), 1)
    return min(units - 2 if fewest >= max(units / 2, 2) else fewest - 1, most)


def _design_variance(sums: Sums, mean: Floats, survey: Survey, n_examinees: int) -> float:
    """Return the design-based variance of the difference in means."""
    if survey.replicates:
        means = ratio(sums["replicate_score"], sums["replicate_weight"]) - mean[:, None]
        return survey.replicate_factor * ((means[0] - means[1]) ** 2).sum()
    if survey.clusters:
        pulls = (sums["cluster_score"] - mean[:, None] * sums["cluster_weight"]) / sums["weight"][:, None]
        difference = pulls[0] - pulls[1]
        return between_clusters(difference[None, :, None], np.arange(survey.clusters), survey).item()
    weight, score, square = (sums[f"reweighted_{name}"] for name in ("weight", "score", "square"))
    squares = ((square - 2 * mean * score + mean**2 * weight) / sums["weight"] ** 2).sum()
    return max(squares, 0) * n_examinees / (n_examinees - 1)

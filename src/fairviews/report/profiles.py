"""What tells each cluster apart: a few distinct markers, a name, a rule, and its nearest rival."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, product

import numpy as np
import pandas as pd

from fairviews.data.arrays import Floats, Ints
from fairviews.report.contrast import Column, Contrast, Encoded
from fairviews.report.rules import Condition, Rule, find_conditions, score_rule
from fairviews.report.sample import ReportSample
from fairviews.report.wording import as_date, shorten

CARD_LINES = 5
NEAR_DUPLICATE = 0.9  # the correlation from which two columns count as one
_CANDIDATES = 20  # columns that are considered for a cluster's card and rule
_SEARCH_ROWS = 1_500
_MOST_RIVALS = 3
_MOST_COMPARED = 150  # columns, and clusters, in the search for a cluster's rivals
_MEDIUM_EFFECT = 0.5  # standard deviations, after Cohen


@dataclass(frozen=True)
class Profile:
    """Columns are known by their index in the `Contrast`."""

    traits: tuple[str, ...]  # the parts of its name
    markers: dict[int, list[int]]  # the card's columns, each with its near-duplicates
    rule: Rule | None
    rivals: dict[int, int]  # the most alike clusters, each with the column that separates it

    @property
    def name(self) -> str:
        return "; ".join(self.traits)


def profile_clusters(data: Encoded, contrast: Contrast, sample: ReportSample) -> list[Profile]:
    """The search sees some of the sampled rows; a rule's precision and recall count them all."""
    labels, rows = sample.results.labels, sample.thin(_SEARCH_ROWS, 30)
    own = labels[rows]
    weights: Floats = sample.sizes[own] / np.bincount(own)[own]
    ranks = [np.argsort(-scores, kind="stable")[:_CANDIDATES] for scores in contrast.score]
    candidates = [
        rank[scores[rank] > 0] for rank, scores in zip(ranks, contrast.score, strict=True)
    ]
    pool = np.unique(np.concatenate(candidates))
    values = data.values(pool, rows)

    cards, conditions, recoded = [], [], _recoded(data, contrast, pool, values, rows)
    step = max(len(rows) // _SEARCH_ROWS, 1)
    for cluster, columns in enumerate(candidates):
        # With many clusters, only some of the other rows are searched, which keeps the time linear.
        inside = own == cluster
        some = inside | (np.arange(len(rows)) % step == 0)
        cells = values[np.ix_(some, np.searchsorted(pool, columns))]
        masses = np.where(inside, weights, step * weights)[some]
        cards.append(_distinct(contrast, columns, cells, recoded))
        conditions.append(find_conditions(contrast, columns, cells, inside[some], masses))

    pool = np.unique(np.array([part.column for parts in conditions for part in parts], int))
    values, weights = data.values(pool, np.arange(len(labels))), sample.weights[labels]
    profiles, listed = [], list(dict.fromkeys(chain(*cards)))[:_MOST_COMPARED]
    for cluster, (card, parts) in enumerate(zip(cards, conditions, strict=True)):
        cells = values[:, np.searchsorted(pool, [part.column for part in parts])]
        rule = score_rule(parts, cells, labels == cluster, weights)
        typical = [column for column in card if _is_typical(contrast, cluster, column)]
        traits = tuple(_trait(contrast, cluster, i) for i in typical[:2] or list(card)[:1])
        profiles.append(Profile(traits, card, rule, _rivals(contrast, cards, listed, cluster)))
    return _with_distinct_names(contrast, profiles)


def column_name(contrast: Contrast, index: int) -> str:
    """With its view, where the name alone would not say which column is meant."""
    view, name = contrast.columns[index][:2]
    if name.isdigit():
        return f"{shorten(view)} column {name}"
    return f"{shorten(name)} ({shorten(view)})" if name in contrast.shared_names else shorten(name)


def rule_text(contrast: Contrast, rule: Rule) -> str:
    """As in "age > 40 and plan is gold"."""
    return " and ".join(_condition_text(contrast, part) for part in rule.conditions)


def _condition_text(contrast: Contrast, condition: Condition) -> str:
    column, name = contrast.columns[condition.column], column_name(contrast, condition.column)
    above, threshold = condition.above, condition.threshold
    if column.kind in ("category", "boolean"):
        if not 0 <= threshold < 1:  # every value meets it
            return f"{name} is not blank"
        return f"{name} is {_category(column, above)}"
    if column.kind == "date":
        return f"{name} is {'after' if above else 'up to'} {as_date(threshold).date()}"
    return f"{name} {'>' if above else '≤'} {threshold:z,.15g}"


def _category(column: Column, has: bool) -> str:
    if column.kind == "boolean":
        return "yes" if has else "no"
    return ("" if has else "not ") + shorten(column.category or "")


def _distinct(
    contrast: Contrast, columns: Ints, values: Floats, recoded: set[frozenset[int]]
) -> dict[int, list[int]]:
    """The first few `columns` that repeat no earlier one, each with the columns that repeat it."""
    alike = np.abs(_correlations(values / contrast.spread[columns])) >= NEAR_DUPLICATE
    sources = contrast.sources[columns]
    if recoded:
        pairs = [frozenset(pair) in recoded for pair in product(sources, repeat=2)]
        alike |= np.array(pairs, bool).reshape(alike.shape)
    leaders: dict[int, list[int]] = {}
    for index in np.sort(np.unique(sources, return_index=True)[1]):
        leader = next((other for other in leaders if alike[index, other]), None)
        if leader is not None:
            leaders[leader].append(int(columns[index]))
        elif len(leaders) < CARD_LINES:
            leaders[int(index)] = []
    return {int(columns[index]): repeats for index, repeats in leaders.items()}


def _recoded(
    data: Encoded, contrast: Contrast, pool: Ints, values: Floats, rows: Ints
) -> set[frozenset[int]]:
    """Pairs of input columns in which categories all but give a number, as a degree gives years
    of school. No single category correlates with such a number."""
    is_category = np.array([contrast.columns[index].kind == "category" for index in pool], bool)
    numbers = pd.DataFrame(values[:, ~is_category] / contrast.spread[pool[~is_category]])
    pairs = set()
    sources = contrast.sources[pool]
    of_categories, of_numbers = sources[is_category], sources[~is_category]
    for source in np.unique(of_categories) if numbers.size else ():
        indicators = data.values(np.flatnonzero(contrast.sources == source), rows)
        known = ~np.isnan(indicators[:, 0])
        by_category = numbers[known].groupby(indicators[known].argmax(axis=1))
        freedom = (by_category.count() - 1).clip(lower=0)
        within = (by_category.var() * freedom).sum() / freedom.sum().where(lambda n: n >= 10)
        given = (within < (1 - NEAR_DUPLICATE**2) * numbers[known].var()).to_numpy()
        pairs |= {frozenset((source, other)) for other in of_numbers[given]}
    return pairs


def _correlations(values: Floats) -> Floats:
    """Between columns, over the rows that have both; 0 where there are too few."""
    known = (~np.isnan(values)).astype(float)
    cells = np.nan_to_num(values - np.nansum(values, axis=0) / np.maximum(known.sum(axis=0), 1))
    n = np.maximum(known.T @ known, 1)
    sums = cells.T @ known
    variances = np.maximum((cells**2).T @ known - sums**2 / n, 0)
    scale = np.sqrt(variances) * np.sqrt(variances.T)
    usable = (n >= 10) & (scale > 0)
    return np.divide(cells.T @ cells - sums * sums.T / n, scale, np.zeros_like(n), where=usable)


def _rivals(
    contrast: Contrast, cards: list[dict[int, list[int]]], listed: list[int], cluster: int
) -> dict[int, int]:
    """The clusters whose cards list the same columns, or else the nearest in the `listed` ones."""
    columns = list(cards[cluster])
    listed = list({*listed, *columns})
    if not columns:
        return {}
    gaps = (contrast.level[:, listed] - contrast.level[cluster, listed]) ** 2
    compared = np.isfinite(gaps).sum(axis=1)
    distances = np.where(compared, np.nansum(gaps, axis=1) / np.maximum(compared, 1), np.inf)
    others = [int(other) for other in np.argsort(distances, kind="stable") if other != cluster]
    sources = set(contrast.sources[columns])
    near = others[:_MOST_COMPARED]
    twins = [other for other in near if set(contrast.sources[list(cards[other])]) == sources]
    rivals = {}
    for other in twins[:_MOST_RIVALS] or others[:1]:
        scores = contrast.between(cluster, other)
        if scores.max() > -np.inf:
            rivals[other] = int(scores.argmax())
    return rivals


def _is_typical(contrast: Contrast, cluster: int, index: int) -> bool:
    """Whether a marker is strong enough for a name, and true of most of the cluster."""
    effect, mean = contrast.effect[cluster, index], contrast.mean[cluster, index]
    is_share = contrast.columns[index].kind in ("category", "boolean")
    of_most = not is_share or (mean > 0.5 if effect > 0 else mean < 0.1)
    return bool(of_most and abs(effect) >= _MEDIUM_EFFECT)


def _trait(contrast: Contrast, cluster: int, index: int, rival: int | None = None) -> str:
    """A few words for how a cluster stands in one column, against all others or one `rival`."""
    column, name = contrast.columns[index], column_name(contrast, index)
    mean = contrast.mean[cluster, index]
    high = mean > (
        contrast.others[cluster, index] if rival is None else contrast.mean[rival, index]
    )
    if column.kind in ("category", "boolean"):
        of_most = mean > 0.5 if high else mean < 0.1
        if of_most:
            return f"{name}: {_category(column, high)}"
        return f"{name}: {'more' if high else 'less'} often {_category(column, True)}"
    words = ("early", "late") if column.kind == "date" else ("low", "high")
    if rival is not None:
        words = ("earlier", "later") if column.kind == "date" else ("lower", "higher")
    return f"{words[int(high)]} {name}"


def _with_distinct_names(contrast: Contrast, profiles: list[Profile]) -> list[Profile]:
    """Clusters with the same traits gain the one that separates them."""
    traits = [frozenset(profile.traits) for profile in profiles]
    counts, named = Counter(traits), list(profiles)
    for cluster, profile in enumerate(profiles):
        if profile.name and counts[traits[cluster]] > 1:
            twin = next(
                j for j, own in enumerate(traits) if own == traits[cluster] and j != cluster
            )
            if (scores := contrast.between(cluster, twin)).max() > -np.inf:
                trait = _trait(contrast, cluster, int(scores.argmax()), twin)
                named[cluster] = replace(
                    profile, traits=(*profile.traits, f"{trait} (unlike {twin})")
                )
    return named

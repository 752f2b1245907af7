"""The fitted stages of a model, which label any block of rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from fairviews.data.arrays import Features, Floats, Ints, Method, Prediction
from fairviews.data.records import record
from fairviews.data.rows import Labelled, Rows
from fairviews.estimators.batches import aligned
from fairviews.fairness.aggregates import priced
from fairviews.fairness.groups import group_codes, name_groups
from fairviews.fairness.measures import count_table
from fairviews.fairness.rule import Offers, PriceRule
from fairviews.preprocessing.alignment import Alignment
from fairviews.preprocessing.preparation import Preparation


@dataclass(frozen=True)
class Pending:
    """A block of rows before their labels are chosen, which `results` still lacks."""

    results: Labelled
    offers: Offers

    def labels(self, exceptions: tuple[Ints, Ints], prices: Floats) -> Ints:
        """The labels of the bounded assignment, from its `prices` and this block's exceptions."""
        costs = self.offers.costs
        if prices.any():  # with no bound there is one row of prices, for everyone
            costs = priced(costs, np.clip(self.results.groups, 0, len(prices) - 1), prices)
        labels = costs.argmin(axis=1)
        labels[exceptions[0]] = exceptions[1]
        return labels


@record("stages")
@dataclass(frozen=True)
class Stages:
    """Everything needed to label new rows."""

    preparation: Preparation
    method: Method
    rule: PriceRule
    groups: tuple[str, ...] = ()
    rare_groups: tuple[str, ...] = ()  # too small to be saved, so they have no prices
    alignment: Alignment | None = None
    order: Ints | None = None  # the method's cluster for each number, where the two differ

    @property
    def all_groups(self) -> tuple[str, ...]:
        return self.groups + self.rare_groups

    def for_saving(self) -> Stages:
        """Without the names of the rare groups, which could point to a person."""
        return replace(self, rare_groups=())

    def features(self, rows: Rows) -> Features:
        """The rows as the method sees them: prepared, and aligned if the fit had batches."""
        return aligned(self.preparation.apply(rows.views), rows, self.alignment)

    def predict(self, features: Features) -> Prediction:
        prediction = self.method.predict(features)
        if self.order is None:
            return prediction
        return replace(prediction, costs=prediction.costs[:, self.order])

    def offer(self, rows: Rows) -> Pending:
        features, views = self.features(rows), rows.views
        prediction, groups = self.predict(features), codes_of(rows, self.all_groups)
        costs = self.rule.split_ties(prediction.costs, views)
        results = Labelled(
            ids=views.ids,
            metadata=views.metadata,
            present=features.present,
            groups=groups,
            embedding=prediction.embedding,
            costs=costs,
            labels=np.empty(0, np.int64),
            confidence=np.empty(0, np.float32),
        )
        return Pending(results, self.rule.offers(features, costs, groups))

    def label(self, rows: Rows) -> Labelled:
        block = self.offer(rows)
        paid = self.rule.paid(block.offers)
        return self._finish(block, paid.argmin(axis=1), paid)

    def labels_and_counts(self, rows: Rows) -> tuple[Ints, Ints]:
        """The rows' clusters, and the table of clusters by known groups."""
        block = self.offer(rows)
        labels, groups = self.rule.paid(block.offers).argmin(axis=1), block.results.groups
        shape = self.method.n_clusters, len(self.all_groups)
        return labels, count_table(labels[groups >= 0], groups[groups >= 0], shape)

    def embedding(self, rows: Rows) -> Floats:
        return self.predict(self.features(rows)).embedding

    def costs(self, rows: Rows) -> Floats:
        return self.predict(self.features(rows)).costs

    def probabilities(self, rows: Rows) -> Floats:
        return softmax(-self.rule.paid(self.offer(rows).offers).astype(float), axis=1)

    def settle(self, block: Pending, exceptions: tuple[Ints, Ints], prices: Floats) -> Labelled:
        """The results of training rows."""
        return self._finish(block, block.labels(exceptions, prices), self.rule.paid(block.offers))

    def _finish(self, block: Pending, labels: Ints, paid: Floats) -> Labelled:
        confidence = self.rule.confidence_of(labels, block.offers, paid)
        return replace(block.results, labels=labels, confidence=confidence)


def codes_of(rows: Rows, groups: tuple[str, ...]) -> Ints:
    """Each row's index in `groups`; −1 where it has none."""
    if rows.sensitive is None or not groups:
        return np.full(len(rows), -1, np.int32)
    return group_codes(name_groups(rows.sensitive), groups)

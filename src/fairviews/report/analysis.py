"""The numbers that the summary, the plots and the page show, each computed once and on demand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Features, Floats, Ints
from fairviews.data.blocks import Blocks
from fairviews.data.rows import Labelled, Rows
from fairviews.fairness.audit import Audit, audit_blocks
from fairviews.fairness.bins import named_columns, split_bins
from fairviews.fairness.cost import FairnessCost
from fairviews.fairness.groups import name_groups, readable_groups
from fairviews.report import dependence, geometry
from fairviews.report.contrast import Column, Contrast, Encoded, contrast_clusters, row_totals
from fairviews.report.counts import RowCounts, by_cluster, count_rows, name_classes, name_patterns
from fairviews.report.markers import DESCRIPTION, best_by_view, marker_table
from fairviews.report.metadata import compare_metadata
from fairviews.report.model import Model
from fairviews.report.profiles import Profile, profile_clusters
from fairviews.report.sample import CLUSTER_ROWS, ReportSample, sample_results
from fairviews.report.survival import compare_survival
from fairviews.report.tradeoff import tradeoff

MOST_CELLS = 10_000_000  # of the sampled input; wide views get fewer rows, down to FEWEST_INPUTS
FEWEST_INPUTS = 3_000
REFIT_ROWS = 2_400  # stability and the cost of fairness are measured on about this many, at most
_QUICK_ROWS, _QUICK_CLUSTER_ROWS = 300, 25
STABLE, UNSTABLE = 0.75, 0.6  # mean Jaccard indexes, by the usual rule of thumb for resampling


@dataclass(frozen=True)
class Roles:
    """The metadata columns that have a part of the report to themselves."""

    labels: str | None = None  # true classes
    groups: Sequence[str] = ()  # sensitive columns that the model was fitted without
    audit: Sequence[str] = ()  # further columns whose balance is measured, one by one
    survival: Sequence[str] = ()  # the time and the event


class Analysis:
    """What a model makes of some rows.

    Counts, scores and audits cover every row. The rest comes from a sample that keeps small
    clusters, drawn in one pass over the input.

    Parameters
    ----------
    model : fitted estimator
    results : Blocks of Labelled
        They are read several times, so they should be kept, not recomputed.
    rows : Blocks of Rows, optional
        The input, in the same blocks. Markers, similarities and stability need it.
    roles : Roles, optional
    """

    def __init__(
        self,
        model: Model,
        results: Blocks[Labelled],
        rows: Blocks[Rows] | None = None,
        roles: Roles | None = None,
    ) -> None:
        self.model, self.roles, self.has_input = model, roles or Roles(), rows is not None
        self._results, self._rows = results, rows

    def markers(self, top: int = 25) -> pd.DataFrame:
        """List the columns that set each cluster apart in each view.

        Parameters
        ----------
        top : int, default=25
            The most columns for one cluster and view.

        Returns
        -------
        DataFrame
            `cluster`, `view`, `column`, `category`, `kind`, `mean`, `others`, `effect`, `share`,
            `other_share`, `fold_change` and `rows`, the most telling first. See docs/report.md.
        """
        best = best_by_view(self.contrast, self.encoded.starts, _at_least_one(top))
        return marker_table(self.contrast, [np.concatenate(views) for views in best])

    def describe(self, top: int = 5) -> pd.DataFrame:
        """List the columns that set each cluster apart, over all views.

        Parameters
        ----------
        top : int, default=5
            The most columns for one cluster.

        Returns
        -------
        DataFrame
            As `markers`, without the shares and the fold change.
        """
        best = [self.contrast.ranked(scores, _at_least_one(top)) for scores in self.contrast.score]
        return marker_table(self.contrast, best)[DESCRIPTION]

    @cached_property
    def counts(self) -> RowCounts:
        return count_rows(self._results, self.model.n_clusters_, self.roles.labels)

    @cached_property
    def encoded(self) -> Encoded:
        preparation = self.model.stages_.preparation
        columns = [
            Column(encoder.view, f.column, f.kind, f.category, is_count, f.origin, f.scale)
            for encoder, is_count in zip(preparation.encoders, self._are_counts, strict=True)
            for f in encoder.features
        ]
        return Encoded(columns, *preparation.encode(self._inputs.views))

    @cached_property
    def contrast(self) -> Contrast:
        return contrast_clusters(self.encoded, self.sample.results.labels, self.sample.weights)

    @cached_property
    def profiles(self) -> list[Profile]:
        return profile_clusters(self.encoded, self.contrast, self.sample)

    @cached_property
    def metadata(self) -> tuple[list[dict[str, Any]], list[str]]:
        """The tests of the metadata columns that have no role, and the columns that allow none."""
        results, roles = self._results_sample.results, self.roles
        named = [*roles.groups, *roles.audit, *self.model.sensitive_names_]
        taken = [roles.labels, *roles.survival, *named, *(split_bins(name)[0] for name in named)]
        if self.has_input and self._inputs.batch is not None:
            taken += list(self._inputs.batch.columns)
        table = results.metadata.loc[:, ~results.metadata.columns.isin(taken)]
        return compare_metadata(table, results.labels, self.model.n_clusters_)

    @cached_property
    def survival(self) -> dict[str, Any] | None:
        """Each cluster's Kaplan–Meier curve, and the log-rank test."""
        if not self.roles.survival:
            return None
        results, k = self._results_sample.results, self.model.n_clusters_
        return compare_survival(results.metadata, self.roles.survival, results.labels, k)

    @cached_property
    def audit(self) -> Audit | None:
        """The fairness audit; None if the rows' groups are not known."""
        model, columns = self.model, self.roles.groups
        if not columns and not (model.groups_ and (self.sample.results.groups >= 0).any()):
            return None
        bound = model.min_balance if model.groups_ else None
        return audit_blocks(self._results, model.groups_, model.view_names_, bound, columns)

    @cached_property
    def audits(self) -> dict[str, Audit]:
        """An audit, with no bound, of each column that was only to be measured."""
        views = self.model.view_names_
        return {
            name: audit_blocks(self._results, (), views, None, [name]) for name in self.roles.audit
        }

    @cached_property
    def batches(self) -> pd.DataFrame | None:
        """The sampled rows by batch and cluster."""
        if not self.has_input or self._inputs.batch is None:
            return None
        names = name_groups(self._inputs.batch)
        return by_cluster(names, self.sample.results.labels, self.model.n_clusters_)

    @cached_property
    def totals(self) -> dict[str, float]:
        """For each view of counts, how far the clusters follow its rows' totals, from 0 to 1."""
        if not self.has_input:
            return {}
        labels, data = self.sample.results.labels, self.encoded
        views = self.model.view_names_, data.matrices, data.present.T, self._are_counts
        return {
            name: dependence.of_numbers(row_totals(matrix), labels[has]).effect
            for name, matrix, has, is_count in zip(*views, strict=True)
            if is_count
        }

    @cached_property
    def stability(self) -> Floats | None:
        """Each cluster's mean Jaccard index with its best match in refits on part of the rows."""
        if self._quick_stability is not None:
            return self._quick_stability
        return self._refit(self.model.stability, REFIT_ROWS, CLUSTER_ROWS, n_resamples=2)

    @cached_property
    def fairness_cost(self) -> FairnessCost | None:
        """How the clusters differ from those of a fit without the groups; None without groups."""
        if not self.model.groups_:
            return None
        size = REFIT_ROWS if self._quick_stability is None else REFIT_ROWS // 3
        return self._refit(self.model.fairness_cost, size, CLUSTER_ROWS)

    @cached_property
    def map(self) -> pd.DataFrame:
        """About 800 rows: `x` and `y` by t-SNE, `cluster`, `group`, `pattern` of views, `batch`."""
        rows, results = self.sample.thin(800, 8), self.sample.results
        x, y = geometry.map_positions(results.embedding[rows]).T
        columns = {"cluster": results.labels[rows], "group": self._groups[rows]}
        columns["pattern"] = name_patterns(results.present[rows])
        if self.batches is not None:
            columns["batch"] = name_groups(self._inputs.batch)[rows]
        return pd.DataFrame({"x": x, "y": y, **columns})

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """Cohen's κ between the clusters that each view suggests alone, and the final ones."""
        rows, names = self.sample.thin(2000, 20), [*self.model.view_names_, "(final)"]
        table = geometry.agreement(self._features(rows), self.sample.results.labels[rows])
        return pd.DataFrame(table, names, names)

    @cached_property
    def similarities(self) -> dict[str | None, Floats]:
        """Cosine similarities of rows sorted by cluster: in each view, and (under None) fused."""
        rows, model = self.sample.thin(240, 3), self.model
        present = self.sample.results.present[rows].T
        if hasattr(model, "view_codes"):
            codes = model.view_codes(self._inputs.views[rows]).values()
            matrices = [code[has] for code, has in zip(codes, present, strict=True)]
        else:
            matrices = list(self._features(rows).matrices)
        fused = geometry.cosines(self.sample.results.embedding[rows], np.ones(len(rows), bool))
        each = map(geometry.cosines, matrices, present, strict=True)
        return dict(zip((*model.view_names_, None), (*each, fused), strict=True))

    @cached_property
    def attention(self) -> pd.DataFrame | None:
        """Clusters by views: a neural method's mean fusion weights. None for other methods."""
        if not hasattr(self.model, "attention"):
            return None
        rows = self.sample.thin(2000, 20)
        weights = self.model.attention(self._inputs.views[rows])
        table = pd.DataFrame(weights, columns=list(self.model.view_names_))
        return table.groupby(self.sample.results.labels[rows]).mean()

    @cached_property
    def tradeoff(self) -> pd.DataFrame:
        """By `min_balance`: the share of rows `kept` in their nearest cluster, and the `nmi`."""
        results, labels, rows = self.sample.results, self.roles.labels, self.sample.thin(2000, 20)
        classes = None if labels is None else name_classes(results, labels)[rows]
        return tradeoff(results.costs[rows], self._groups.codes[rows], classes)

    @cached_property
    def sample(self) -> ReportSample:
        """The rows whose input is read."""
        n_columns = sum(encoder.width for encoder in self.model.stages_.preparation.encoders)
        return self._results_sample.limited(max(MOST_CELLS // n_columns, FEWEST_INPUTS))

    @cached_property
    def _results_sample(self) -> ReportSample:
        return sample_results(self._results, self.counts.by_block)

    @cached_property
    def _inputs(self) -> Rows:
        if self._rows is None:
            raise InputError("This needs the data too. Pass model.report(None, X), not the model.")
        return self.sample.inputs(self._rows)

    @cached_property
    def _quick_stability(self) -> Floats | None:
        """Stability on a small sample, if every cluster is stable even there.

        Clusters are harder to find in fewer rows, so that settles it, and spares the larger refits.
        """
        # In a few rows, groups are uneven by chance and the bound moves many, so it takes more.
        k, times = self.model.n_clusters_, 2 if self.model.groups_ else 1
        size, fewest = times * _QUICK_ROWS, times * _QUICK_CLUSTER_ROWS
        if max(size, k * fewest) > min(len(self.sample), REFIT_ROWS) / 3:
            return None
        # One refit can hit on a few clusters by luck, but hardly on many at once.
        scores = self._refit(self.model.stability, size, fewest, n_resamples=2 if k < 5 else 1)
        return scores if scores is not None and scores.min() >= STABLE else None

    @cached_property
    def _groups(self) -> pd.Categorical:
        results, columns = self.sample.results, list(self.roles.groups)
        if not columns:
            return pd.Categorical.from_codes(results.groups, list(self.model.groups_))
        return readable_groups(named_columns(results.metadata, columns))

    @property
    def _are_counts(self) -> list[bool]:
        scalers = self.model.stages_.preparation.scalers
        return [scaler.kind == "counts" for scaler in scalers]

    def _features(self, rows: Ints) -> Features:
        return self.model.stages_.features(self._inputs.take(rows))

    def _refit(self, measure: Any, size: int, fewest: int, **options: Any) -> Any:
        """A measure that fits the model again; None if the rows do not allow that."""
        if not self.has_input or (self.model.groups_ and self._inputs.sensitive is None):
            return None
        rows = self._inputs.take(np.sort(self.sample.thin(size, fewest)))
        if self.model.batches_:
            options["batch"] = rows.batch
        try:
            return measure(rows.views, rows.sensitive, **options)
        except InputError:  # too few rows
            return None


def _at_least_one(top: int) -> int:
    if top < 1:
        raise InputError(f"top is {top}; it must be 1 or more.")
    return top

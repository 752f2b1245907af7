"""Gather what a report needs from an estimator and a user's arguments."""

import os
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Bools, Floats, Ints
from fairviews.data.blocks import Blocks
from fairviews.data.rows import Labelled, Rows
from fairviews.data.views import Views
from fairviews.estimators.inputs import as_views, columns_about, is_list_of_views, name_views
from fairviews.fairness.bins import split_bins
from fairviews.io.dask.collections import is_dask

if TYPE_CHECKING:
    from fairviews.report import Report


class ReportMixin:
    def report(
        self,
        path: str | os.PathLike[str] | None,
        X: Any,
        sensitive_features: Any = None,
        labels: Any = None,
        command: str | None = None,
        *,
        batch: Any = None,
        metadata: Any = None,
        survival: Any = None,
        audit: Any = None,
        title: str | None = None,
    ) -> "Report":  # noqa: UP037 (quoted, or `help` would need the late import)
        """Report on the rows of `X`.

        If every row is as it was in the fit, and so is its group where given, the report shows the
        fit's labels. Otherwise it shows the model's predictions.

        Parameters
        ----------
        path : str, path-like or None
            Where to write the page. With None, nothing is written.
        X, sensitive_features, batch
            As for `fit`. If the model was fitted without groups, they are only audited.
        labels : array, Series or column name, optional
            True classes to score against.
        command : str, optional
            Shown at the foot of the page.
        metadata : DataFrame, optional
            Columns to compare the clusters with, beside the metadata that `X` carries.
        survival : DataFrame or pair of column names, optional
            The time, and whether it ended in the event.
        audit : array, Series, DataFrame or column names, optional
            Further attributes whose balance is measured, each by itself and with no bound.
        title : str, optional
            The data's name in the headline. By default, the views' names.

        Returns
        -------
        Report

        Examples
        --------
        >>> import numpy as np
        >>> from fairviews import MultiViewClustering
        >>> X = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0], [9]], 30, axis=0)
        >>> report = MultiViewClustering(2, random_state=0).fit(X).report(None, X)
        >>> [cluster["rows"] for cluster in report.summary["clusters"]]
        [30, 30]
        """
        about = {"metadata": metadata, "labels": labels, "survival": survival, "audit": audit}
        report = _make_report(self, X, sensitive_features, batch, about)
        report.title, report.command = title, command
        if path is not None:
            report.write(path)
        return report

    def markers(
        self, X: Any, sensitive_features: Any = None, top: int = 25, *, batch: Any = None
    ) -> pd.DataFrame:
        """List the columns that set each cluster apart in each view, from observed values.

        Parameters
        ----------
        X, sensitive_features, batch
            As for `report`.
        top : int, default=25
            The most columns for one cluster and view.

        Returns
        -------
        DataFrame
            `cluster`, `view`, `column`, `category`, `kind`, `mean`, `others`, `effect`, `share`,
            `other_share`, `fold_change` and `rows`, the most telling first. There are no p-values,
            since the clusters were made from these columns.
        """
        return self.report(None, X, sensitive_features, batch=batch).markers(top)

    def describe(
        self, X: Any, sensitive_features: Any = None, top: int = 5, *, batch: Any = None
    ) -> pd.DataFrame:
        """List the columns that set each cluster apart over all views, from observed values.

        Parameters
        ----------
        X, sensitive_features, batch
            As for `report`.
        top : int, default=5
            The most columns for one cluster.

        Returns
        -------
        DataFrame
            As `markers`, without the shares and the fold change.
        """
        return self.report(None, X, sensitive_features, batch=batch).describe(top)

    def _remember_input(self, X: Any, sensitive_features: Any, batch: Any = None) -> None:
        """Let a report know opened files again, which spares it labelling every row."""
        self._fitted_input = _unchangeable(X, sensitive_features, batch)


def _unchangeable(X: Any, *columns: Any) -> tuple[Any, ...] | None:
    """Opened files and names of their columns. Data in memory can be changed, and gives None."""
    names = [() if given is None else _as_names(given) for given in columns]
    return (X, *names) if isinstance(X, Blocks) and None not in names else None


def _as_names(given: Any) -> tuple[str, ...] | None:
    names = [given] if isinstance(given, str) else given
    are_names = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    return tuple(names) if are_names else None


def _make_report(model: Any, X: Any, sensitive: Any, batch: Any, about: dict[str, Any]) -> Report:
    from fairviews.report import Report, Roles

    check_is_fitted(model)
    if not model.groups_:
        about, sensitive = about | {"sensitive_features": sensitive}, None
    in_memory = not (isinstance(X, Blocks) or is_dask(X))
    if in_memory:
        if is_list_of_views(X):
            X = name_views(X, model.stages_.preparation.given)
        X = as_views(X, model.views)[:]
    add = partial(_into_metadata, X) if in_memory else _names_only
    names = {role: add(values, role) for role, values in about.items() if values is not None}
    if len(names.get("survival", "..")) != 2:
        raise InputError("survival takes two columns: the time, and then the event.")

    rows = model._blocks(X, sensitive, batch)
    results = getattr(model, "results_", None)
    given = _unchangeable(X, sensitive, batch)
    if results is None or given is None or given != getattr(model, "_fitted_input", None):
        results = _results_for(rows, model, in_memory)
    if names and not in_memory:
        _check_metadata(results, names)
    roles = Roles(
        labels=next(iter(names.get("labels", ())), None),
        groups=names.get("sensitive_features", ()),
        audit=names.get("audit", ()),
        survival=names.get("survival", ()),
    )
    return Report(model, results, rows, roles)


def _into_metadata(views: Views, values: Any, role: str) -> list[str]:
    """Add `values` to the views' metadata, and return their names there."""
    if isinstance(values, tuple):
        values = list(values) if _as_names(values) else pd.concat(map(pd.Series, values), axis=1)
    table = columns_about(views, values, role)
    word = role.removesuffix("_features")
    names = [c if isinstance(c, str) else f"{word} {n + 1}" for n, c in enumerate(table.columns)]
    names = [word] if names == [f"{word} 1"] else names
    views.metadata = views.metadata.assign(
        **{name: table.iloc[:, index].array for index, name in enumerate(names)}
    )
    return names


def _names_only(given: Any, role: str) -> list[str]:
    if (names := _as_names(given)) is None:
        raise InputError(f"For data on disk or on Dask, {role} takes names of metadata columns.")
    return list(names)


def _check_metadata(results: Blocks[Labelled], names: dict[str, list[str]]) -> None:
    columns = next(iter(results.map(attrgetter("metadata.columns"))))
    for role, own in names.items():
        if lacking := [name for name in own if not {name, split_bins(name)[0]} & set(columns)]:
            raise InputError(f"{role} names the column {lacking[0]!r}, which the metadata lacks.")


class _Outline(NamedTuple):
    """What decides the results of a block's rows."""

    ids: pd.Index
    metadata: pd.DataFrame
    present: Bools
    groups: Ints | None  # None if they were not given
    numbers: Floats


def _results_for(rows: Blocks[Rows], model: Any, in_memory: bool) -> Blocks[Labelled]:
    """The fit's own results if every row is as it was then, and else predictions."""
    fitted = getattr(model, "results_", None)
    if fitted is not None and len(fitted) == len(rows):
        now = rows.map(partial(_outline_rows, label=model.stages_.label))
        pairs = zip(fitted.map(_outline), now, strict=True)
        if all(_same(old, new, in_memory) for old, new in pairs):
            if not in_memory:
                return fitted
            return fitted.map(_with_metadata, list(rows.map(lambda block: block.views.metadata)))
    return rows.map(model.stages_.label).keep()


def _outline(block: Labelled) -> _Outline:
    numbers = np.column_stack([block.costs, block.embedding.sum(axis=1)])
    return _Outline(block.ids, block.metadata, block.present, block.groups, numbers)


def _outline_rows(rows: Rows, label: Any) -> _Outline:
    outline = _outline(label(rows))
    return outline._replace(groups=None) if rows.sensitive is None else outline


def _same(old: _Outline, new: _Outline, whatever_the_metadata: bool) -> bool:
    return (
        old.ids.equals(new.ids)
        and np.array_equal(old.present, new.present)
        and (new.groups is None or np.array_equal(np.asarray(old.groups), new.groups))
        and np.allclose(old.numbers, new.numbers, rtol=1e-4, atol=1e-3)  # threads change rounding
        and (whatever_the_metadata or old.metadata.equals(new.metadata))
    )


def _with_metadata(block: Labelled, metadata: pd.DataFrame) -> Labelled:
    return replace(block, metadata=metadata)

"""Methods to compare, each written as `NAME` or `NAME:parameter=value,...`."""

import ast
import inspect
import pkgutil
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler, normalize

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Floats, Ints
from fairviews.data.views import Views
from fairviews.datasets import Dataset
from fairviews.numerics.agreement import acc

_KMEANS = "sklearn.cluster.KMeans"
_QUADRATIC = {"scale": "rows", "max_rows": 6000}  # these build n-by-n arrays
KNOWN: dict[str, tuple[str, dict[str, Any]]] = {
    "default": ("fairviews.MultiViewClustering", {}),
    "icmvc": ("fairviews.ICMVC", {}),
    "fimvc-da": ("fairviews.FIMVCDA", {}),
    "best-view": (_KMEANS, {"n_init": 10, "input": "best-view"}),
    "concat": (_KMEANS, {"n_init": 10}),
    "kmeans": (_KMEANS, {"n_init": 10, "scale": "columns"}),
    "nemo": ("imml.cluster.NEMO", _QUADRATIC),
    "eeimvc": ("imml.cluster.EEIMVC", _QUADRATIC),
    "opimc": ("imml.cluster.OPIMC", {"scale": "rows"}),
}
INPUTS = ("views", "arrays", "table", "best-view")
SCALES = ("none", "columns", "rows")


@dataclass(frozen=True)
class Contender:
    """An estimator class with its settings, and the form in which it takes the views."""

    name: str
    estimator: Any
    parameters: dict[str, Any]
    input: str
    scale: str
    max_rows: int | None

    def build(self, n_clusters: int, seed: int, **extra: Any) -> Any:
        accepted = inspect.signature(self.estimator).parameters
        usual = {"n_clusters": n_clusters, "random_state": seed}
        usual = {name: value for name, value in usual.items() if name in accepted}
        return self.estimator(**usual | self.parameters | extra)

    def cluster(self, data: Dataset, views: Views, seed: int) -> Ints:
        """Labels for `views`, which is `data` with some views hidden."""
        if self.max_rows and len(views) > self.max_rows:
            raise InputError(f"not run on more than max_rows={self.max_rows} rows")
        model = self.build(data.n_classes, seed)
        fair = data.groups is not None and "sensitive_features" in _arguments(model)
        groups = {"sensitive_features": data.groups} if fair else {}
        if self.input == "views":
            return np.asarray(model.fit_predict(views, **groups))
        arrays = as_arrays(views, self.scale)
        if self.input == "arrays":
            return np.asarray(model.fit_predict(arrays, **groups))
        if self.input == "table":
            return np.asarray(model.fit_predict(mean_filled(arrays), **groups))
        # As in the papers, the true labels pick the best view: this baseline is an upper bound.
        each = (model.fit_predict(mean_filled([array]), **groups) for array in arrays)
        return np.asarray(max(each, key=lambda labels: acc(data.labels, labels)))


def parse_methods(text: str, preset: str | None = None) -> list[Contender]:
    """The methods that `text` names: `icmvc:n_neighbors=5/10` is two, one for each value."""
    name, _, settings = text.partition(":")
    options = {}
    for setting in filter(None, settings.split(",")):
        key, equals, values = setting.partition("=")
        if not equals:
            raise InputError(f"In the method {text!r}, write {setting!r} as parameter=value.")
        options[key.strip()] = [value.strip() for value in values.split("/")]
    if preset and name in ("icmvc", "fimvc-da"):
        options.setdefault("preset", [preset])
    variants = (dict(zip(options, values, strict=True)) for values in product(*options.values()))
    return [_contender(name, variant) for variant in variants]


def as_arrays(views: Views, scale: str) -> list[Floats]:
    """Each view as a dense array over all rows, with NaN where it is absent."""
    arrays = []
    for name, has in zip(views.names, views.present.T, strict=True):
        table: Any = views.observed(name)
        if isinstance(table, pd.DataFrame):
            table = pd.get_dummies(table)
        numbers = np.asarray(table.toarray() if sparse.issparse(table) else table, float)
        if scale == "columns":
            numbers = StandardScaler().fit_transform(numbers)
        elif scale == "rows":
            numbers = normalize(mean_filled([numbers]))
        arrays.append(np.full((len(views), numbers.shape[1]), np.nan))
        arrays[-1][has] = numbers
    return arrays


def mean_filled(arrays: list[Floats]) -> Floats:
    """The arrays side by side, with column means in place of NaN."""
    return SimpleImputer(keep_empty_features=True).fit_transform(np.hstack(arrays))


def _contender(name: str, settings: dict[str, str]) -> Contender:
    path, defaults = KNOWN.get(name, (name, {}))
    try:
        estimator = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"The method {name!r} cannot be imported ({error}). Install its package, or choose "
            f"from {', '.join(KNOWN)}, or give a class's import path."
        ) from error
    parameters = defaults | {key: _value(text) for key, text in settings.items()}
    usual = {"fairviews": "views", "sklearn": "table"}.get(path.partition(".")[0], "arrays")
    form, scale = parameters.pop("input", usual), parameters.pop("scale", "none")
    max_rows = parameters.pop("max_rows", None)
    if form not in INPUTS or scale not in SCALES:
        raise InputError(f"For {name}, input is one of {INPUTS}, and scale one of {SCALES}.")
    title = ":".join(filter(None, [name, ",".join(map("=".join, settings.items()))]))
    contender = Contender(title, estimator, parameters, form, scale, max_rows)
    try:
        usable = hasattr(contender.build(2, 0), "fit_predict")
    except (TypeError, ValueError) as error:
        raise InputError(f"The method {title!r} cannot be set up: {error}") from error
    if not usable:
        raise InputError(f"The method {title!r} has no fit_predict.")
    return contender


def _arguments(model: Any) -> Any:
    return inspect.signature(getattr(model, "fit", model.fit_predict)).parameters


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return text

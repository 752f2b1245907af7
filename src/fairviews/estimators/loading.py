"""Open a saved model."""

import os

from fairviews.estimators.base import BaseClustering
from fairviews.store import damaged, read_model


def _records():
    import dataclasses
    import importlib
    import pkgutil

    import fairviews

    for m in pkgutil.walk_packages(fairviews.__path__, "fairviews."):
        if m.name.split(".")[1] in ("prepare", "fusion", "neural", "estimators", "fairness"):
            yield from filter(
                dataclasses.is_dataclass, vars(importlib.import_module(m.name)).values()
            )


def load(path: str | os.PathLike[str]) -> BaseClustering:
    """Open a model that `save` wrote. No code in the file is ever run.

    The model labels, transforms and imputes rows exactly as the saved one did. It has no
    `labels_`, `ids_` or other results of the training rows.
    """
    import fairviews

    content = read_model(path, [r for r in _records() if isinstance(r, type)])
    try:
        model = getattr(fairviews, content["estimator"])(**content["parameters"])
        model._adopt(content["stages"])
        for name in model._saved_attributes:
            setattr(model, name, content["attributes"][name])
    except (AttributeError, LookupError, TypeError) as error:
        raise damaged(path) from error
    return model

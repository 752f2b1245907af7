"""Open a saved model."""

import os

from fairviews.arrays import Features
from fairviews.estimators.base import BaseClustering
from fairviews.estimators.default import MultiViewClustering
from fairviews.estimators.fimvcda import FIMVCDA
from fairviews.estimators.fitted import Stages
from fairviews.estimators.icmvc import ICMVC
from fairviews.fairness.erasure import ErasedMethod, Erasure
from fairviews.fusion.model import Expert, FittedFusion
from fairviews.fusion.shaping import Shaper
from fairviews.kernels import KernelMap
from fairviews.neural.fitted import AffineLayer, FittedFIMVCDA, FittedICMVC, NeuralMethod
from fairviews.neural.graphs import NeighbourGraph, NeighbourIndex
from fairviews.neural.inputs import InputMaps
from fairviews.prepare.columns import ColumnEncoder
from fairviews.prepare.columns_coding import ColumnCoding
from fairviews.prepare.imputation import Imputer
from fairviews.prepare.preparation import Preparation
from fairviews.prepare.projection import Projection
from fairviews.prepare.scaling import ColumnTransform, CountTransform, Scaler
from fairviews.store import damaged, read_model

ESTIMATORS = {kind.__name__: kind for kind in (MultiViewClustering, ICMVC, FIMVCDA)}

# The names and fields of these classes are the file format. A change to one needs a new format
# version and a migration.
RECORDS = (
    *(Stages, Features, Imputer, Projection),
    *(Preparation, ColumnEncoder, ColumnCoding, Scaler, ColumnTransform, CountTransform),
    *(ErasedMethod, Erasure, FittedFusion, Expert, Shaper, KernelMap),
    *(NeuralMethod, InputMaps, FittedICMVC, FittedFIMVCDA, AffineLayer),
    *(NeighbourGraph, NeighbourIndex),
)


def load(path: str | os.PathLike[str]) -> BaseClustering:
    """Open a model that `save` wrote. No code in the file is ever run.

    The model labels, transforms and imputes rows exactly as the saved one did. It has no
    `labels_`, `ids_` or other results of the training rows.
    """
    content = read_model(path, RECORDS)
    try:
        model: BaseClustering = ESTIMATORS[content["estimator"]](**content["parameters"])
        model._adopt(content["stages"])
        for name in model._saved_attributes:
            setattr(model, name, content["attributes"][name])
    except (AttributeError, LookupError, TypeError) as error:
        raise damaged(path) from error
    return model

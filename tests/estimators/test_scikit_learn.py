import numpy as np
import pytest
import sklearn
from planted import planted
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairviews import FIMVCDA, ICMVC, InputError, MultiViewClustering, Views, metrics

MODELS = [
    MultiViewClustering(3, random_state=0),
    ICMVC(3, max_epochs=2, random_state=0),
    FIMVCDA(3, max_epochs=5, random_state=0),
]
NOT_A_CLASSIFIER = "it takes any estimator with predict_proba for a classifier"
EXCEPTIONS = {
    "check_estimator_sparse_array": NOT_A_CLASSIFIER,
    "check_estimator_sparse_matrix": NOT_A_CLASSIFIER,
    "check_n_features_in_after_fitting": "it wants its own wording; ours names the view",
    "check_methods_sample_order_invariance": "some BLAS kernels change the last bit of a float32",
}
VIEWS, TRUTH, GROUPS = planted(150)
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


@parametrize_with_checks(MODELS, expected_failed_checks=lambda _: EXCEPTIONS)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_wrong_number_of_columns_is_refused():
    with pytest.raises(InputError, match="view_1"):
        clone(MODELS[0]).fit(VIEWS).predict([VIEWS[0], VIEWS[1][:, 1:]])


@each_model
def test_the_order_of_new_rows_does_not_matter(model):
    model, order = clone(model).fit(VIEWS), np.random.default_rng(0).permutation(len(TRUTH))
    for method in model.predict, model.predict_proba, model.transform:
        shuffled = method([view[order] for view in VIEWS])
        np.testing.assert_allclose(shuffled, method(VIEWS)[order], rtol=1e-4, atol=1e-5)


@each_model
def test_a_pipeline_takes_one_table(model):
    model = clone(model).set_params(views={"a": slice(12), "b": slice(12, None)})
    labels = make_pipeline(StandardScaler(), model).fit_predict(np.hstack(VIEWS))
    assert metrics.acc(TRUTH, labels) > 0.95


@each_model
def test_grid_search_splits_views_by_row(model):
    search = GridSearchCV(model, {"n_clusters": [3, 8]}, cv=2, error_score="raise")
    assert search.fit(Views(VIEWS)).best_params_ == {"n_clusters": 3}


@pytest.mark.parametrize("routing", [False, True])
def test_grid_search_passes_the_groups_on(routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(MODELS[0], {"min_balance": [0.95]}, cv=2, error_score="raise")
        search.fit(Views(VIEWS), sensitive_features=GROUPS)
    assert metrics.audit(search.best_estimator_.labels_, GROUPS, min_balance=0.95).holds

"""Each row of the guide "Coming from scikit-learn", against scikit-learn."""

import numpy as np
import pytest
from pages import read_cell_sources, run_cells
from sklearn.manifold import LocallyLinearEmbedding, SpectralEmbedding
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from support import degrees_between, make_surface

from lqlelab import HLLE, LLE, LTSA, MLLE, LaplacianEigenmaps

PAGE = "guide/from_scikit_learn"
ROW_COUNT = 300
NEIGHBOR_COUNT = 10
MAX_ANGLE_DEGREES = 0.01
UNIFORM_AFFINITY_ALPHA = 1e300  # A heat kernel so wide that every edge has a weight of 1.

X, _ = make_surface(ROW_COUNT)


def fit_reference_lle(**parameters):
    model = LocallyLinearEmbedding(n_neighbors=NEIGHBOR_COUNT, eigen_solver="dense", **parameters)
    return model.fit(X)


def fit_reference_spectral(data=X, **parameters):
    return SpectralEmbedding(random_state=0, **parameters).fit(data)


def fit_without_repair(Method, data=X, n_neighbors=NEIGHBOR_COUNT, **parameters):
    return Method(n_neighbors=n_neighbors, repair=False, **parameters).fit(data)


def spans_same_subspace(reference, model, max_degrees=MAX_ANGLE_DEGREES):
    return degrees_between(reference.embedding_, model.embedding_) < max_degrees


@pytest.mark.parametrize(
    "fit_reference", [fit_reference_lle, fit_reference_spectral], ids=["LLE", "spectral"]
)
def test_page_lists_every_parameter_and_attribute(fit_reference):
    reference = fit_reference()
    page_text = "".join(read_cell_sources(PAGE, "markdown"))
    _, _, section = page_text.partition(f"## From {type(reference).__name__}")
    table, _, _ = section.partition("**Table.**")

    fitted_attributes = [name for name in vars(reference) if name.endswith("_")]
    names = {*reference.get_params(), *fitted_attributes}
    assert {name for name in names if f"`{name}" not in table} == {"n_features_in_"}


@pytest.mark.parametrize(
    ("method", "Method", "reg"),
    [("standard", LLE, 1e-3), ("standard", LLE, 0.1), ("modified", MLLE, 1e-3)],
)
def test_fit_matches_reference_up_to_scale_and_sign(method, Method, reg):
    reference = fit_reference_lle(method=method, reg=reg, n_components=3)
    model = fit_without_repair(Method, reg=reg, n_components=3)
    unit_norm_embedding = model.embedding_ / np.sqrt(ROW_COUNT)
    np.testing.assert_allclose(abs(unit_norm_embedding), abs(reference.embedding_), atol=1e-5)
    assert model.reconstruction_error_ == pytest.approx(reference.reconstruction_error_, rel=1e-4)

    queries = X + 0.01
    angle = degrees_between(reference.transform(queries), model.transform(queries))
    assert angle < MAX_ANGLE_DEGREES


def test_mlle_uses_reg_where_reference_ignores_it():
    reference = fit_reference_lle(method="modified", reg=0.1)
    assert spans_same_subspace(reference, fit_without_repair(MLLE, reg=1e-3))
    assert not spans_same_subspace(reference, fit_without_repair(MLLE, reg=0.1))


@pytest.mark.parametrize(("method", "Method"), [("ltsa", LTSA), ("hessian", HLLE)])
def test_tangent_methods_approximate_reference_and_have_no_reg(method, Method):
    reference = fit_reference_lle(method=method)
    assert spans_same_subspace(reference, fit_without_repair(Method), max_degrees=1)

    # In scikit-learn, reg affects only the transform of these methods.
    regularized_reference = fit_reference_lle(method=method, reg=0.1)
    assert spans_same_subspace(reference, regularized_reference)
    assert not np.allclose(reference.transform(X), regularized_reference.transform(X))
    with pytest.raises(TypeError, match="reg"):
        Method(reg=1e-3)


@pytest.mark.parametrize(
    ("Reference", "Method", "extra_names"),
    [(LocallyLinearEmbedding, LLE, {"reg"}), (SpectralEmbedding, LaplacianEigenmaps, set())],
)
def test_shared_parameters_have_documented_defaults(Reference, Method, extra_names):
    shared_names = set(Reference().get_params()) & set(Method().get_params())
    assert shared_names == {"n_components", "n_neighbors", "random_state", "n_jobs", *extra_names}

    model = Method(random_state=0, repair=False).fit(X)
    reseeded_model = Method(random_state=1, repair=False).fit(X)
    assert np.array_equal(model.embedding_, reseeded_model.embedding_)
    assert model.n_neighbors_ == 12
    assert model.n_jobs == -1
    assert Reference().n_jobs is None


def test_weights_index_reference_neighbors_and_feature_names_differ():
    reference = fit_reference_lle()
    model = fit_without_repair(LLE)
    neighbors = model.weights_.indices.reshape(ROW_COUNT, NEIGHBOR_COUNT)
    assert np.array_equal(neighbors, reference.nbrs_.kneighbors(return_distance=False))
    assert reference.get_feature_names_out()[0] == "locallylinearembedding0"
    assert model.get_feature_names_out()[0] == "lle0"


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize("n_neighbors", [11, None])
def test_uniform_affinity_matches_reference_in_any_unit(n_neighbors, unit):
    reference = fit_reference_spectral(X * unit, n_neighbors=n_neighbors)
    # scikit-learn defaults to a tenth of the rows, and counts a point as its own neighbour.
    reference_neighbor_count = n_neighbors or ROW_COUNT // 10
    k = reference_neighbor_count - 1
    model = fit_without_repair(
        LaplacianEigenmaps, X * unit, n_neighbors=k, alpha=UNIFORM_AFFINITY_ALPHA
    )
    assert spans_same_subspace(reference, model)
    assert model.n_neighbors_ == reference.n_neighbors_ - 1

    rescaled = model.embedding_ / np.sqrt(ROW_COUNT * k)
    np.testing.assert_allclose(rescaled.std(axis=0), reference.embedding_.std(axis=0), rtol=0.04)


@pytest.mark.parametrize(
    ("gamma", "n_neighbors"), [(None, ROW_COUNT - 1), (5, ROW_COUNT - 1), (100, 100)]
)
def test_heat_kernel_matches_reference_rbf_affinity(gamma, n_neighbors):
    reference = fit_reference_spectral(affinity="rbf", gamma=gamma)
    alpha = X.shape[1] if gamma is None else 1 / gamma
    model = fit_without_repair(LaplacianEigenmaps, n_neighbors=n_neighbors, alpha=alpha)
    assert spans_same_subspace(reference, model)

    off_diagonal_sum = reference.affinity_matrix_.sum() - ROW_COUNT
    rescaled = model.embedding_ / np.sqrt(off_diagonal_sum)
    np.testing.assert_allclose(rescaled.std(axis=0), reference.embedding_.std(axis=0), rtol=0.15)


@pytest.mark.parametrize("has_self_loops", [False, True])
def test_precomputed_neighbor_graph_matches_reference(has_self_loops):
    if has_self_loops:
        graph = KNeighborsTransformer(n_neighbors=15).fit_transform(X)
        k = NEIGHBOR_COUNT - 1
    else:
        graph = kneighbors_graph(X, 15, mode="distance")
        k = NEIGHBOR_COUNT
    reference = fit_reference_spectral(
        graph, affinity="precomputed_nearest_neighbors", n_neighbors=NEIGHBOR_COUNT
    )
    model = fit_without_repair(
        LaplacianEigenmaps, graph, n_neighbors=k, metric="precomputed", alpha=UNIFORM_AFFINITY_ALPHA
    )
    assert spans_same_subspace(reference, model)


def test_similarity_recipe_matches_callable_sparse_and_dense_affinities():
    import_cell, *_, recipe_cell = read_cell_sources(PAGE)
    variables = {}
    run_cells([import_cell, recipe_cell], variables)
    embed_similarities = variables["embed_similarities"]

    edges = kneighbors_graph(X, NEIGHBOR_COUNT)
    sparse_similarities = edges + edges.T
    dense_similarities = 7 * laplacian_kernel(X, gamma=5)
    for affinity, data, similarities in [
        (laplacian_kernel, X, laplacian_kernel(X)),
        ("precomputed", sparse_similarities, sparse_similarities),
        ("precomputed", dense_similarities, dense_similarities),
    ]:
        reference = fit_reference_spectral(data, affinity=affinity)
        angle = degrees_between(reference.embedding_, embed_similarities(similarities))
        assert angle < MAX_ANGLE_DEGREES

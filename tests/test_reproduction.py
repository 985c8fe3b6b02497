import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lqlelab import LLE, datasets, evaluate, metrics, reproduce
from lqlelab.datasets import files as data_files
from lqlelab.evaluation.splits import DETERMINISTIC_SEED, draw_training_mask
from lqlelab.reproduction import fits, runner, tables
from lqlelab.reproduction.plans import build_plan, get_study_datasets, list_trials
from lqlelab.reproduction.published import load_published_values
from lqlelab.reproduction.samples import draw_sample
from lqlelab.reproduction.schema import PRIMARY
from lqlelab.reproduction.settings import PACKAGE_DIRECTORY, read_settings
from lqlelab.reproduction.svm import RANDOM_SPLITS_SUFFIX
from studies.papers import rerun
from studies.papers.checks import CONTINUOUS_TOLERANCE, find_score_mismatches, select_check_trials
from studies.papers.claims import define_lqle_claims, evaluate_claim, list_claims
from studies.papers.figures import embed_median_roll
from studies.papers.formatting import format_difference
from studies.papers.store import RESULTS_DIRECTORY, ResultStore, StaleResultsError
from studies.papers.views import ScoreView, load_cells
from tools import ROOT, list_notebooks
from tools import studies as studies_command

pytestmark = pytest.mark.project

SETTINGS = read_settings()
RESULT_KEYS = [
    (study, dataset)
    for study, dataset_names in get_study_datasets(SETTINGS).items()
    for dataset in dataset_names
]
# In these results, the seeds test the same rows, so the intervals need hit rates.
OVERLAPPING_RESULT_KEYS = [
    (study, dataset)
    for study, dataset in RESULT_KEYS
    if dataset in ("coil20", "yale", "mice") and study not in ("cost", "image_defaults")
]
SMALL_IRIS_SETTINGS = "[common]\nseeds = 2\n[iris]\nk_grid = (9,)\nd_grid = (2,)"
# Reduces a study to the data sets that need no download.
BUILTIN_DATA_SETTINGS = '[study svm_practitioner]\ndatasets = ("wine", "iris")\n'


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LQLELAB_CACHE", str(tmp_path / "jobs"))


@pytest.fixture(scope="module")
def store():
    return ResultStore()


@pytest.fixture
def write_overlay(tmp_path):
    def write_file(text):
        path = tmp_path / "overlay.ini"
        path.write_text(text, encoding="utf-8")
        return path

    return write_file


@pytest.fixture
def open_store_copy(tmp_path, write_overlay, monkeypatch):
    """Return a function that opens a copy of the stored results, offline and with serial jobs."""
    directory = shutil.copytree(RESULTS_DIRECTORY, tmp_path / "results")
    monkeypatch.setenv("LQLELAB_OFFLINE", "1")
    monkeypatch.setattr(
        rerun, "run_plan", lambda plan, **options: runner.run_plan(plan, n_jobs=1, **options)
    )
    return lambda overlay_text="": ResultStore(directory, write_overlay(overlay_text))


@pytest.fixture
def computed_seeds(monkeypatch):
    """Record the seeds of the separability jobs that are computed and not taken from the cache."""
    seeds = []
    run_protocol = runner.PROTOCOLS["separability"]

    def record_seed(sample, trials, seed):
        seeds.append(seed)
        return run_protocol(sample, trials, seed)

    monkeypatch.setitem(runner.PROTOCOLS, "separability", record_seed)
    return seeds


def make_small_plan(**overrides):
    lle_only = {"seeds": 2, "readings": {}, "sweeps": [{"method": "LLE", "n_neighbors": 12}]}
    return build_plan("separability", "wine", SETTINGS) | lle_only | overrides


def inject_parameter_fault(monkeypatch, method, parameter, change_value):
    """Change one parameter of one method, as a bug in the library would, but not the settings."""
    make_estimator = fits.make_estimator

    def make_faulty_estimator(trial, n_components):
        estimator = make_estimator(trial, n_components)
        if trial["method"] == method:
            estimator.set_params(**{parameter: change_value(getattr(estimator, parameter))})
        return estimator

    monkeypatch.setattr(fits, "make_estimator", make_faulty_estimator)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


# The stored results


@pytest.mark.parametrize(("study", "dataset"), RESULT_KEYS)
def test_stored_results_match_the_settings(study, dataset, store):
    scores = store.load_results(study, dataset).scores
    assert scores.seed.nunique() >= store.build_plan(study, dataset)["seeds"]


@pytest.mark.parametrize(("study", "dataset"), RESULT_KEYS)
def test_recomputed_sample_matches_the_stored_scores(study, dataset, store):
    if dataset in datasets.NAMES and not datasets.is_available(dataset):
        pytest.skip(f"the file of {dataset} is missing")
    mismatches = find_score_mismatches(store, study, dataset)
    assert mismatches == [], f"Run `python -m tools.studies {study}` if the change is intended."


def test_check_sample_covers_every_method(store):
    for study, dataset in RESULT_KEYS:
        trials = select_check_trials(store.build_plan(study, dataset))
        stored_methods = set(store.load_results(study, dataset).scores.method)
        assert {trial["method"] for trial in trials} == stored_methods


@pytest.mark.parametrize(
    ("study", "dataset", "method", "parameter", "change_value"),
    [
        ("hard_rolls", "sparse_roll", "LLE", "reg", lambda reg: 2 * reg),
        ("hard_rolls", "sparse_roll", "LaplacianEigenmaps", "n_neighbors", lambda k: k + 1),
        ("separability", "wine", "IWLLE", "n_neighbors", lambda k: k + 1),
        ("svm_tables", "wine", "LLE", "reg", lambda reg: 2 * reg),
    ],
)
def test_check_detects_a_changed_parameter_of_one_method(
    study, dataset, method, parameter, change_value, store, monkeypatch
):
    inject_parameter_fault(monkeypatch, method, parameter, change_value)
    mismatches = find_score_mismatches(store, study, dataset)
    assert mismatches
    assert all(f"method={method}," in mismatch for mismatch in mismatches)


@pytest.mark.parametrize(("study", "dataset"), OVERLAPPING_RESULT_KEYS)
def test_hit_rates_agree_with_the_accuracies(study, dataset, store):
    view = ScoreView(store, study, dataset)
    scores = view.compute_variant_scores(list_trials(view.plan)[0]["method"])
    scores.pop("extra dimensions", None)  # These are plotted but never compared.
    for score in scores.values():
        assert score.by_row.mean() == pytest.approx(score.estimate, abs=0.02)


def test_a_comparison_has_the_same_interval_in_both_studies_that_run_it(store):
    tables_view = ScoreView(store, "svm_tables", "yale")
    questions_view = ScoreView(store, "svm_questions", "yale")
    lle_score = tables_view.compute_score("LLE", "paper" + RANDOM_SPLITS_SUFFIX)
    intervals = set()
    for view in (tables_view, questions_view):
        difference = view.compute_variant_scores("IWLLE")["paper"] - lle_score
        intervals.add(format_difference(difference, SETTINGS["verdicts"]))
    assert len(intervals) == 1


def test_a_claim_uses_the_scores_of_each_specification(store):
    scores = store.load_results("image_tables", "usps").scores
    means = scores.groupby(["method", "reading"]).value.mean()
    claim = define_lqle_claims(SETTINGS["verdicts"])["accuracy"]
    intervals = evaluate_claim(store, claim)["USPS"].intervals
    assert len(intervals) == 2 * 4 * 2  # Ridges, pixel ranges, and the constant eigenvector.
    for key, lqle_specification, lle_specification in [
        ((), PRIMARY, PRIMARY),
        (("features=centred",), "features=centred", "as primary"),
        (("reg=0.001", "features=0-255"), "reg=0.001, features=0-255", "reg=0.001"),
    ]:
        expected = means["LQLE", lqle_specification] - means["LLE", lle_specification]
        assert intervals[key].estimate == pytest.approx(expected)


def test_claims_are_numbered_consecutively():
    numbers = [claim.number for claim in list_claims(SETTINGS["verdicts"])]
    assert numbers == list(range(1, len(numbers) + 1))


@pytest.mark.parametrize("dataset", ["usps", "alphadigits", "coil20"])
def test_every_published_accuracy_has_a_cell(dataset, store):
    published = load_published_values().query("dataset == @dataset")
    assert load_cells(store, "image_tables", dataset).paper.count() == len(published)


def test_a_fixed_split_has_no_standard_deviation(store):
    deviations = load_cells(store, "svm_tables", "orl").set_index("variant").sd
    assert deviations["paper"].isna().all()
    assert deviations["paper" + RANDOM_SPLITS_SUFFIX].notna().all()


def test_a_plotted_roll_has_its_stored_score(store):
    view = ScoreView(store, "hard_rolls", "sparse_roll", {"height": 50})
    sample, Y, scores = embed_median_roll(view, "IWLLE")
    assert np.ptp(sample.data[:, 1]) > 49
    min_r2 = metrics.alignment(Y, sample.target).min()
    assert min_r2 == pytest.approx(scores["R² worse axis"], abs=CONTINUOUS_TOLERANCE)


def test_plotted_rolls_follow_a_changed_neighbor_count(open_store_copy):
    store = open_store_copy(
        "[protocol roll]\nn_neighbors = 14\nseeds = 2\n[sparse_roll]\nn = 150\n"
        "[readings hard rolls]\nheight = 21\nbeta = 1"
    )
    rerun.rerun_results(store, [rerun.ResultKey("hard_rolls", "sparse_roll")])
    view = ScoreView(store, "hard_rolls", "sparse_roll")
    sample, Y, scores = embed_median_roll(view, "LLE")
    direct_embedding = LLE(n_neighbors=14, repair=False).fit_transform(sample.data)
    for embedding in (Y, direct_embedding):
        min_r2 = metrics.alignment(embedding, sample.target).min()
        assert min_r2 == pytest.approx(scores["R² worse axis"], abs=CONTINUOUS_TOLERANCE)
    with pytest.raises(ValueError, match=r"n_neighbors=15.*\[study hard_rolls\]"):
        view.select_rows("LLE", n_neighbors=15)


# The protocols


@pytest.mark.parametrize("method", ["LLE", "WLLE", "ONPP"])
def test_baselines_are_invariant_to_the_pixel_range(method):
    cache = fits.EmbeddingCache(np.random.default_rng(0).random((150, 20)), 8)
    trials = list_trials(build_plan("image_tables", "alphadigits", SETTINGS))
    trial = next(trial for trial in trials if trial["method"] == method)
    expected = cache.compute_embedding(trial | {"features": "raw"}, 3).coordinates
    for features in ("0-255", "-1 to 1", "centred"):
        Y = cache.compute_embedding(trial | {"features": features}, 3).coordinates
        np.testing.assert_allclose(Y / Y.std(), expected / expected.std(), atol=1e-5)


def test_evaluate_gives_the_stored_search_of_the_iwlle_paper(store):
    wine = datasets.load("wine")
    result = evaluate(
        wine.data,
        wine.target,
        {"LLE": LLE(repair=False)},
        SETTINGS["wine"]["d_grid"],
        "svm",
        choose="test",
        grid={"n_neighbors": SETTINGS["wine"]["k_grid"]},
        train_share=100 / 178,
        n_splits=2,
        verbose=False,
    )
    expected = ScoreView(store, "svm_tables", "wine").compute_score("LLE", "best on test")
    assert result.evidence["LLE"].by_seed[0] == pytest.approx(expected.by_seed[0], abs=1e-4)


def test_knn_protocol_matches_scikit_learn():
    plan = build_plan("image_tables", "usps", SETTINGS) | {
        "dataset": "wine",
        "per_class": 40,
        "features": "standardised",
        "dimensions": (2, 5),
        "seeds": 1,
        "splits": 1,
        "readings": {},
        "sweeps": [{"method": "LLE"}],
    }
    scores = runner.run_plan(plan, n_jobs=1).scores
    sample = draw_sample(datasets.load("wine"), plan, seed=0)
    X = StandardScaler().fit_transform(sample.data)
    y = sample.target
    train_mask = draw_training_mask(y, 60, seed=0)
    for d, accuracy in zip(plan["dimensions"], scores.value, strict=True):
        Y = LocallyLinearEmbedding(n_neighbors=plan["n_neighbors"], n_components=d).fit_transform(X)
        classifier = KNeighborsClassifier(plan["voters"]).fit(Y[train_mask], y[train_mask])
        expected = classifier.score(Y[~train_mask], y[~train_mask])
        assert accuracy == pytest.approx(expected, abs=1e-4)


def test_inductive_svm_protocol_matches_a_scikit_learn_pipeline():
    plan = build_plan("svm_practitioner", "wine", SETTINGS) | {
        "n_neighbors": 20,
        "n_components": 5,
        "seeds": 2,
        "sweeps": [{"method": "LLE"}],
    }
    scores = runner.run_plan(plan, n_jobs=1).scores
    wine = datasets.load("wine")
    for seed, accuracy in enumerate(scores.value):
        train_mask = draw_training_mask(wine.target, plan["n_train"], seed)
        lle = LocallyLinearEmbedding(n_neighbors=20, n_components=5)
        pipeline = make_pipeline(lle, StandardScaler(), SVC())
        pipeline.fit(wine.data[train_mask], wine.target[train_mask])
        expected = pipeline.score(wine.data[~train_mask], wine.target[~train_mask])
        assert accuracy == pytest.approx(expected, abs=1e-4)


# reproduce


def test_reproduce_returns_a_tidy_table(write_overlay):
    overlay_path = write_overlay("[common]\nseeds = 2\n[wine]\nk_grid = (10, 14)\nd_grid = (2, 3)")
    table = reproduce("wine", settings=overlay_path, n_jobs=1, verbose=False)
    key_columns = ["table", "variant", "method", "n_components", "n_neighbors", "measure"]
    assert list(table) == [*key_columns, "paper", "reproduced", "sd"]
    assert not table.duplicated(key_columns).any()
    published = table.dropna(subset="paper").set_index("method").paper
    assert published.to_dict() == {"IWLLE": 0.865, "LLE": 0.762, "HLLE": 0.836}
    assert list(table[table.reproduced.isna()].method) == ["HLLE"]  # Its published k is too small.
    assert table.dropna(subset="reproduced").sd.notna().all()
    assert {"PCA", "Raw"} < set(table.method)


def test_reproduce_writes_only_to_the_cache(tmp_path, write_overlay):
    def get_modification_times():
        paths = filter(Path.is_file, [*PACKAGE_DIRECTORY.rglob("*"), *RESULTS_DIRECTORY.rglob("*")])
        return {path: path.stat().st_mtime_ns for path in paths if "__pycache__" not in path.parts}

    expected = get_modification_times()
    reproduce("iris", settings=write_overlay(SMALL_IRIS_SETTINGS), n_jobs=1, verbose=False)
    assert get_modification_times() == expected
    assert any((tmp_path / "jobs").rglob("*.pkl"))


def test_reproduce_ignores_the_pandas_output_configuration(tmp_path, write_overlay):
    overlay_path = write_overlay(SMALL_IRIS_SETTINGS + '\nfeatures = "standardised"')
    expected = reproduce("iris", settings=overlay_path, n_jobs=1, verbose=False)
    shutil.rmtree(tmp_path / "jobs")
    with config_context(transform_output="pandas"):
        table = reproduce("iris", settings=overlay_path, n_jobs=1, verbose=False)
    pd.testing.assert_frame_equal(table, expected)


def test_no_computation_reads_the_published_values():
    script = """
import sys

opened_paths = []

def record_opened_path(event, arguments):
    if event == "open":
        opened_paths.append(str(arguments[0]))

sys.addaudithook(record_opened_path)
from lqlelab.reproduction.runner import run_plan
from studies.papers.store import ResultStore

run_plan(ResultStore().build_plan("svm_practitioner", "iris") | {"seeds": 1}, n_jobs=1)
assert any(path.endswith("settings.ini") for path in opened_paths)
assert not any(path.endswith("papers.csv") for path in opened_paths)
assert "lqlelab.reproduction.published" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)


def test_published_values_affect_only_the_paper_column(tmp_path, write_overlay, monkeypatch):
    overlay_path = write_overlay(SMALL_IRIS_SETTINGS)
    original = reproduce("iris", settings=overlay_path, n_jobs=1, verbose=False)
    halved_values = load_published_values().assign(paper=lambda values: values.paper / 2)
    monkeypatch.setattr(tables, "load_published_values", lambda: halved_values)
    shutil.rmtree(tmp_path / "jobs")
    table = reproduce("iris", settings=overlay_path, n_jobs=1, verbose=False)
    pd.testing.assert_frame_equal(table, original.assign(paper=original.paper / 2))


def test_reproduce_lists_the_valid_names():
    with pytest.raises(ValueError, match="usps, alphadigits"):
        reproduce("frey")


# The job cache


def test_parallel_and_serial_jobs_give_the_same_scores(tmp_path):
    expected = runner.run_plan(make_small_plan(), n_jobs=1).scores
    shutil.rmtree(tmp_path / "jobs")
    pd.testing.assert_frame_equal(runner.run_plan(make_small_plan(), n_jobs=2).scores, expected)


def test_an_interrupted_run_resumes(computed_seeds, monkeypatch):
    run_protocol = runner.PROTOCOLS["separability"]

    def interrupt_last_seed(sample, trials, seed):
        if seed == 1:
            raise KeyboardInterrupt
        return run_protocol(sample, trials, seed)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setitem(runner.PROTOCOLS, "separability", interrupt_last_seed)
        runner.run_plan(make_small_plan(), n_jobs=1)
    assert computed_seeds == [DETERMINISTIC_SEED, 0]
    scores = runner.run_plan(make_small_plan(), n_jobs=1).scores
    assert list(scores.seed) == [DETERMINISTIC_SEED, 0, 1]
    assert computed_seeds == [DETERMINISTIC_SEED, 0, 1]


@pytest.mark.parametrize("change", ["nothing", "settings", "data", "source", "cache disabled"])
def test_cached_jobs_are_reused_only_if_nothing_changed(change, computed_seeds, monkeypatch):
    plan = make_small_plan()
    runner.run_plan(plan, n_jobs=1)
    computed_seeds.clear()
    if change == "settings":
        plan = make_small_plan(reg=0.1)
    elif change == "data":
        wine = datasets.load("wine")
        wine.data[0, 0] += 1
        monkeypatch.setattr(datasets, "load", lambda _: wine)
    elif change == "source":
        monkeypatch.setattr(runner, "IMPORTED_SOURCE_CHECKSUM", "another checksum")
        monkeypatch.setattr(runner, "compute_source_checksum", lambda: "another checksum")
    runner.run_plan(plan, n_jobs=1, use_cache=change != "cache disabled")
    assert computed_seeds == ([] if change == "nothing" else [DETERMINISTIC_SEED, 0, 1])


def test_source_that_changed_after_import_raises(monkeypatch):
    monkeypatch.setattr(runner, "compute_source_checksum", lambda: "edited on disk")
    with pytest.raises(RuntimeError, match="Restart Python"):
        runner.run_plan(make_small_plan(), n_jobs=1)


@pytest.mark.parametrize(
    ("relative_path", "changes_checksum"),
    [
        ("weights.py", True),
        ("evaluation/scoring.py", True),
        ("new_module.py", True),
        (".ipynb_checkpoints/weights-checkpoint.py", False),
    ],
)
def test_source_checksum_covers_every_module(relative_path, changes_checksum, tmp_path):
    ignore_caches = shutil.ignore_patterns("__pycache__")
    package_copy = shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "lqlelab", ignore=ignore_caches)
    path = package_copy / relative_path
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write("DEFAULT_REG = 0.002\n")
    checksum = runner.compute_source_checksum(package_copy)
    assert (checksum != runner.IMPORTED_SOURCE_CHECKSUM) == changes_checksum


# Stale results, and python -m tools.studies


@pytest.mark.parametrize(
    ("overlay_text", "expected_keys"),
    [
        (
            "[iris]\nn_train = 90",
            {(study, dataset) for study, dataset in RESULT_KEYS if dataset == "iris"},
        ),
        (
            "[common]\nreg = {'usps': 1e-6, 'alphadigits': 1e-9, 'coil20': 1e-9, 'other': 1e-3}",
            {
                (study, "usps")
                for study in (
                    "image_tables",
                    "image_practitioner",
                    "image_questions",
                    "cost",
                    "practice",
                )
            },
        ),
        (
            '[study image_tables]\nextra_dimensions = (("coil20", 150),)',
            {("image_tables", "coil20")},
        ),
        ("[verdicts]\nconfidence = 0.9", set()),
    ],
    ids=["section", "dictionary entry", "extra dimensions", "verdicts"],
)
def test_a_setting_invalidates_only_the_results_it_applies_to(
    overlay_text, expected_keys, write_overlay
):
    store = ResultStore(overlay_path=write_overlay(overlay_text))
    assert {key for key in RESULT_KEYS if store.find_settings_mismatch(*key)} == expected_keys


def test_command_reruns_only_the_dataset_with_changed_settings(open_store_copy, capsys):
    store = open_store_copy(BUILTIN_DATA_SETTINGS + "[iris]\nn_components = 1")
    with pytest.raises(StaleResultsError, match=r"other settings.*studies svm_practitioner"):
        store.load_results("svm_practitioner", "iris")

    assert studies_command.main(["svm_practitioner"], store) == 0
    scores = store.load_results("svm_practitioner", "iris").scores
    assert set(scores.n_components) == {1}
    output = capsys.readouterr()
    assert "1 of 1, svm_practitioner on iris: 100%" in output.err
    assert f"on iris: {len(scores)} scores added; {len(scores)} scores dropped" in output.out
    assert "rerun  svm_practitioner: iris\n" in output.out


def test_command_reports_and_then_replaces_scores_of_other_code(
    open_store_copy, monkeypatch, capsys
):
    store = open_store_copy(BUILTIN_DATA_SETTINGS)
    original_files = read_files(store.directory)
    assert studies_command.main(["--check", "svm_practitioner"], store) == 0

    inject_parameter_fault(monkeypatch, "LLE", "n_neighbors", lambda k: k + 3)
    assert studies_command.main(["--check", "svm_practitioner"], store) == 1
    output = capsys.readouterr().out
    assert "Stale: svm_practitioner on wine" in output
    assert "Stale: svm_practitioner on iris" in output
    assert read_files(store.directory) == original_files

    assert studies_command.main(["svm_practitioner"], store) == 0
    assert "Scores changed in 2 of 2 results." in capsys.readouterr().out
    assert studies_command.main(["--check", "svm_practitioner"], store) == 0


def test_command_stores_the_duration_of_a_complete_study(open_store_copy):
    store = open_store_copy(BUILTIN_DATA_SETTINGS + "seeds = 2")
    path = store.directory / "seconds.csv"
    original = pd.read_csv(path, index_col="study").assign(seconds=-1)
    original.to_csv(path)
    studies_command.main(["--timed", "svm_practitioner"], store)
    seconds = pd.read_csv(path, index_col="study").seconds
    assert list(seconds.index) == list(original.index)
    assert list(seconds.index[seconds >= 0]) == ["svm_practitioner"]


def test_results_without_a_data_file_are_left_as_stored(open_store_copy, monkeypatch, capsys):
    monkeypatch.setattr(data_files, "find", lambda name: None)
    store = open_store_copy()
    face_files = {path: path.read_bytes() for path in store.get_paths("svm_practitioner", "orl")}
    studies_command.main(["--all", "svm_practitioner"], store)
    output = capsys.readouterr().out
    assert "rerun  svm_practitioner: wine, iris" in output
    assert "left as stored  svm_practitioner: orl, yale" in output
    assert data_files.SOURCES["orl"].url in output
    assert {path: path.read_bytes() for path in face_files} == face_files
    with pytest.raises(data_files.MissingDataError, match=r"usps_all\.mat"):
        reproduce("usps")


def test_score_changes_are_described(store):
    old_scores = store.load_results("svm_practitioner", "iris").scores
    new_scores = old_scores.copy()
    assert rerun.describe_score_changes(old_scores, new_scores) == ""
    new_scores.loc[[0, 1], "value"] -= [0.02, 0.25]
    description = rerun.describe_score_changes(old_scores, new_scores)
    assert description == "2 scores changed, by up to 0.2500"


def test_a_store_raises_if_the_settings_change_after_it_was_opened(write_overlay):
    overlay_path = write_overlay("")
    store = ResultStore(overlay_path=overlay_path)
    store.load_results("cost", "usps")
    write_overlay("[verdicts]\nconfidence = 0.5")
    with pytest.raises(StaleResultsError, match="from its first cell"):
        store.load_results("cost", "usps")
    assert not ResultStore(overlay_path=overlay_path).load_results("cost", "usps").scores.empty


def test_pages_of_stored_results_take_their_settings_from_the_store():
    texts = {path: path.read_text(encoding="utf-8") for path in list_notebooks()}
    page_paths = [path for path, text in texts.items() if "from studies.papers" in text]
    assert "4_claims.ipynb" in [path.name for path in page_paths]
    assert [path for path in page_paths if "read_settings" in texts[path]] == []

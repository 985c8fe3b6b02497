import re

import pandas as pd
import pytest

import lqlelab
from lqlelab import reproduce
from lqlelab.reproduction import runner, samples, schema, settings
from lqlelab.reproduction.fits import make_estimator
from lqlelab.reproduction.plans import build_plan, get_study_datasets, list_trials
from lqlelab.reproduction.settings import read_settings
from tools import ROOT

pytestmark = pytest.mark.project

CURRENT_SETTINGS = (ROOT / "settings.ini").read_text(encoding="utf-8")
FIRST_RELEASE_SETTINGS = (ROOT / "tests/saved/settings-0.1.0.ini").read_text(encoding="utf-8")
INCOMPLETE_STUDY = '[study custom]\nprotocol = "roll"\ndatasets = ("swiss_roll",)\n'


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LQLELAB_CACHE", str(tmp_path / "jobs"))


@pytest.fixture
def write_settings(tmp_path):
    def write_file(text, name="overlay.ini", encoding="utf-8", newline=None):
        path = tmp_path / name
        path.write_text(text, encoding=encoding, newline=newline)
        return path

    return write_file


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("[common]\nfeatures = raw", "features = raw .* needs quotes"),
        ("[common]\nSEEDS = 3", "'SEEDS'. Did you mean seeds"),
        ('[common]\nseeds = "3"', "seeds must be an int .* quotes make it a string"),
        ("[common]\nseeds = 1", "at least 2"),
        ("[common]\nseeds = 3.0", "must be an int"),
        ("[protocol knn]\nvoters = True", "voters must be an int"),
        ('[common]\nrepair = "False"', "repair must be True or False"),
        ('[common]\nfeatures = "standardized"', "features must be .*'standardised'"),
        ("[common]\nconfidence = 0.9", r"belongs in \[verdicts\]"),
        ("[verdicts]\nconfidence = 95", "between 0 and 1"),
        ("[usps]\ndimensions = (10)", r"dimensions must be a tuple such as \(a,\)"),
        ('[iris]\nn_neighbors = {"LEE": 7, "other": 6}', "'LEE'. Did you mean LLE"),
        ('[iris]\nn_neighbors = {"LLE": 7}', "needs an entry 'other'"),
        ('[iris]\nn_neighbors = {"LLE": "7", "other": 6}', "n_neighbors must be"),
        ("[commons]\nseeds = 3", "Did you mean common"),
        ("[DEFAULT]\nseeds = 3", "no section 'DEFAULT'"),
        ("[study svm_table]\nseeds = 3", "Did you mean study svm_tables"),
        ('[study cost]\ndatasets = ("usp",)', "data set 'usp'. Did you mean usps"),
        ('[study cost]\nlike = "default"', "Did you mean defaults"),
        (INCOMPLETE_STUDY, r"\[study custom\] needs .*sweeps"),
        (INCOMPLETE_STUDY + 'sweeps = [{"method": "LLE", "rge": [1]}]', "'rge'. Did you mean reg"),
        (INCOMPLETE_STUDY + 'sweeps = [{"method": ["LEE"]}]', "method must be .* not 'LEE'"),
        ("[readings svm]\nreg = [0.1]", "pairs of a value and its reason"),
        ('[readings svm]\nreg = [("0.1", "Why.")]', "reg must be a finite float"),
        ("seeds = 3", "section"),
    ],
)
def test_an_invalid_overlay_raises_a_specific_error(text, expected_message, write_settings):
    with pytest.raises(ValueError, match=expected_message):
        reproduce("iris", settings=write_settings(text))


@pytest.mark.parametrize(
    ("key", "misspelt_key", "section"),
    [("n_neighbors", "n_neighbours", "protocol roll"), ("noise", "nosie", "noisy_roll")],
)
def test_a_misspelt_key_in_the_project_file_is_named(
    key, misspelt_key, section, write_settings, monkeypatch
):
    text = CURRENT_SETTINGS.replace(f"\n{key} =", f"\n{misspelt_key} =")
    monkeypatch.setattr(settings, "SETTINGS_PATH", write_settings(text, "settings.ini"))
    expected_message = rf"settings.ini, \[{section}\].*'{misspelt_key}'.*mean {key}\?"
    with pytest.raises(ValueError, match=expected_message):
        read_settings()


def test_byte_order_mark_and_crlf_are_accepted(write_settings):
    text = "[common]\nseeds = 3  # A comment.\n[iris]\nd_grid = [1,\n  2]"
    merged_settings = read_settings(write_settings(text, encoding="utf-8-sig", newline="\r\n"))
    assert merged_settings["common"]["seeds"] == 3
    assert merged_settings["iris"]["d_grid"] == [1, 2]


def test_another_encoding_raises(write_settings):
    with pytest.raises(ValueError, match="UTF-8"):
        read_settings(write_settings("[common]\nseeds = 3", encoding="utf-16"))


@pytest.mark.parametrize("is_overlay", [True, False], ids=["overlay", "replacement"])
def test_settings_of_the_first_release_keep_their_meaning(is_overlay, write_settings, monkeypatch):
    text = FIRST_RELEASE_SETTINGS.replace("seeds = 10", "seeds = 2")
    text = text.replace("beta = 1.0", "beta = 0.1")
    text = text.replace("k_grid = (6, 7, 9, 14, 20, 30)", "k_grid = [9]")
    text += '\n[study custom]\nprotocol = "cost"\ndatasets = ("swiss_roll",)\nlike = "defaults"'
    path = write_settings(text, "settings.ini")
    overlay_path = path if is_overlay else None
    if not is_overlay:
        monkeypatch.setattr(settings, "SETTINGS_PATH", path)

    merged_settings = read_settings(overlay_path)
    for study in re.findall(r"\[study (\w+)\]", text):
        for dataset in get_study_datasets(merged_settings)[study]:
            assert list_trials(build_plan(study, dataset, merged_settings))
    first_trial = list_trials(build_plan("image_tables", "coil20", merged_settings))[0]
    assert first_trial["reg"] == 1e-3
    assert first_trial["null_basis"] == "canonical"

    table = reproduce("iris", settings=overlay_path, n_jobs=1, verbose=False)
    # Written by release 0.1.0 from this file, for the methods that need no basis of a null space.
    expected = pd.read_csv(ROOT / "tests/saved/iris-0.1.0.csv")
    table = table[table.method.isin(expected.method)].reset_index()
    pd.testing.assert_frame_equal(table[list(expected)], expected, check_dtype=False, atol=1e-4)


def test_schema_lists_every_protocol_and_feature_transform():
    assert set(schema.PROTOCOL_NAMES) == set(runner.PROTOCOLS)
    assert set(schema.FEATURE_TRANSFORM_NAMES) == set(samples.FEATURE_TRANSFORMS)


@pytest.mark.parametrize("method", ["LLE", "LQLE", "IWLLE", "ONPP"])
def test_study_of_defaults_starts_from_the_estimator_defaults(method):
    trials = list_trials(build_plan("image_defaults", "usps", read_settings()))
    first_trial = next(trial for trial in trials if trial["method"] == method)
    expected = getattr(lqlelab, method)(n_jobs=1).get_params()
    assert make_estimator(first_trial, 2).get_params() == expected

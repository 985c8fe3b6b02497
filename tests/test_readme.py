"""The README's examples run, and its figures agree with the stored results."""

import json
import re

import pandas as pd
import pytest

import lqlelab
import tasks
from lqlelab.reproduction import settings
from studies.papers.claims import evaluate_claim, list_claims
from studies.papers.formatting import describe_verdicts
from studies.papers.store import ResultStore
from tools import ROOT
from tools.examples import limit_seed_count

pytestmark = pytest.mark.project

README = (ROOT / "README.md").read_text(encoding="utf-8")

# For each row of the README's table of timings, the benchmark's data set and row count.
BENCHMARK_CASES = {
    "Swiss roll, 100,000 rows": ("roll", 100_000),
    "Fashion-MNIST, 20,000 images": ("images", 20_000),
    "Swiss roll, 2,000 rows": ("roll", 2000),
    "400 rows of 10,000 columns": ("wide", 400),
    "10-D box, 100,000 rows †": ("box_10", 100_000),
    "50 principal scores, 70,000 rows †": ("scores", 70_000),
}
MIN_CORRECT_SCORE = 0.8


@pytest.mark.parametrize("snippet", re.findall(r"```python\n(.*?)```", README, re.DOTALL))
def test_snippet_runs(snippet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(settings, "SETTINGS_PATH", settings.SETTINGS_PATH)  # To restore it later.
    limit_seed_count(tmp_path / "fewer_seeds.ini")
    exec(snippet, {})


def test_verdicts_match_stored_results():
    row_pattern = r"^\| ((?:LQLE|IWLLE-LE) [a-z].*) \| (.+) \|$"
    quoted_verdicts = dict(re.findall(row_pattern, README, re.MULTILINE))
    store = ResultStore()
    expected = {
        claim.statement: describe_verdicts(evaluate_claim(store, claim))
        for claim in list_claims(store.settings["verdicts"])
        if claim.is_headline
    }
    assert quoted_verdicts
    assert quoted_verdicts == expected


def test_documented_tasks_match_defined_tasks():
    assert set(re.findall(r"python tasks\.py (\w+)", README)) == set(tasks.TASKS)


def test_relative_links_resolve():
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", README)
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []


@pytest.mark.parametrize("filename", ["CITATION.cff", "CHANGELOG.md"])
def test_file_names_current_version(filename):
    assert lqlelab.__version__ in (ROOT / filename).read_text(encoding="utf-8")


def test_timings_match_stored_benchmark():
    benchmark = json.loads((ROOT / "nbs/performance/benchmark.json").read_bytes())
    runs = pd.DataFrame(benchmark["records"]).query("k == 12")
    quoted_timings = dict(re.findall(r"^\| ([^|]+) \| (.*×) \|$", README, re.MULTILINE))
    assert quoted_timings.keys() == BENCHMARK_CASES.keys()

    for name, (dataset, row_count) in BENCHMARK_CASES.items():
        case_runs = runs[(runs.data == dataset) & (runs.n == row_count)]
        seconds_by_call = case_runs.set_index("call").seconds
        # A dagger marks a comparison with SpectralEmbedding instead of standard LLE.
        baseline_call = "Spectral" if "†" in name else "'standard'"
        baseline_seconds = seconds_by_call.filter(like=baseline_call).min()
        lqle_seconds = seconds_by_call["LQLE"]
        speedup = baseline_seconds / lqle_seconds
        expected = f"{lqle_seconds:.2f} s | {baseline_seconds:.2f} s | {speedup:.1f}×"
        assert quoted_timings[name] == expected


def test_success_rate_of_defaults_matches_stored_results():
    fits = pd.read_csv(ROOT / "nbs/guide/results/defaults_shapes.csv")
    default_fits = fits.query("settings == 'default'")
    problem_count = default_fits.problem.nunique()
    success_rate = (default_fits.score >= MIN_CORRECT_SCORE).mean()
    expected = (
        f"Of {len(default_fits)} default fits on {problem_count} kinds of sheet and table, "
        f"{success_rate:.1%}"
    )
    assert expected in README

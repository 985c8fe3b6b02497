"""Downloads, against a mock server on loopback, and the layout of each data set."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from sklearn.datasets import make_swiss_roll

from lqlelab import datasets
from lqlelab.datasets import files as data_files

HEART_CONTENT = b"header\n" + b"1 " * 13 + b"2\n" + b"3 " * 13 + b"1\n"


class FaultInjectingHandler(SimpleHTTPRequestHandler):
    """Answers one request with each of the server's `pending_faults`, then serves a directory."""

    def do_GET(self):
        self.server.request_count += 1
        if not self.server.pending_faults:
            super().do_GET()
            return
        match self.server.pending_faults.pop(0):
            case "unavailable":
                self.send_error(503)
            case "truncated":
                self.send_body(HEART_CONTENT[:9])
            case "corrupt":
                self.send_body(HEART_CONTENT[::-1])
            case "disconnected":
                pass  # The connection closes without a response.

    def send_body(self, body):
        """Send `body` under the Content-Length of the complete file."""
        self.send_response(200)
        self.send_header("Content-Length", str(len(HEART_CONTENT)))
        self.end_headers()
        self.wfile.write(body)


class Directories(NamedTuple):
    server: Path
    data: Path  # $LQLELAB_DATA
    cache: Path


@pytest.fixture
def directories(tmp_path):
    """The server's directory holds heart.dat, the data directory is empty, and no cache exists."""
    directories = Directories(tmp_path / "server", tmp_path / "data", tmp_path / "cache")
    directories.server.mkdir()
    directories.data.mkdir()
    (directories.server / "heart.dat").write_bytes(HEART_CONTENT)
    return directories


@pytest.fixture
def server(directories, monkeypatch):
    """A loopback server that replaces the host of "heart"."""
    monkeypatch.setattr("pooch.os_cache", lambda _: directories.cache)
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setenv("LQLELAB_DATA", str(directories.data))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("LQLELAB_OFFLINE", raising=False)

    handler = partial(FaultInjectingHandler, directory=directories.server)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.request_count = 0
        server.pending_faults = []
        url = f"http://127.0.0.1:{server.server_port}/heart.dat"
        source = data_files.FileSource(url, hashlib.sha256(HEART_CONTENT).hexdigest())
        monkeypatch.setitem(data_files.SOURCES, "heart", source)
        serve = partial(server.serve_forever, poll_interval=0.01)
        threading.Thread(target=serve, daemon=True).start()
        yield server
        server.shutdown()


def assert_load_fails(message, directory):
    """Assert that loading "heart" raises `message`, and names the file, its URL and `directory`."""
    with pytest.raises(data_files.MissingDataError, match=message) as error_info:
        datasets.load("heart")
    for expected_text in ("heart.dat", data_files.SOURCES["heart"].url, str(directory)):
        assert expected_text in str(error_info.value)


def test_file_is_downloaded_once_into_cache(server, directories):
    assert not datasets.is_available("heart")
    assert list(datasets.load("heart").target) == [1, 0]
    assert data_files.fetch("heart") == directories.cache / "heart.dat"
    assert datasets.is_available("heart")
    assert server.request_count == 1


def test_data_directory_takes_precedence(server, directories):
    path = directories.data / "heart.dat"
    path.write_bytes(HEART_CONTENT)
    assert data_files.fetch("heart") == path
    assert not directories.cache.exists()


def test_file_missing_on_server_raises(server, directories):
    (directories.server / "heart.dat").unlink()
    assert_load_fails(r"download failed \(404", directories.data)


@pytest.mark.parametrize("fault", ["unavailable", "disconnected", "truncated", "corrupt"])
def test_failed_download_is_retried(server, directories, fault):
    server.pending_faults = [fault] * 2
    assert data_files.fetch("heart").read_bytes() == HEART_CONTENT
    assert server.request_count == 3
    assert [path.name for path in directories.cache.iterdir()] == ["heart.dat"]


@pytest.mark.parametrize(
    ("fault", "message"), [("unavailable", "503"), ("corrupt", "SHA-256 mismatch")]
)
def test_third_failure_raises_and_leaves_cache_empty(server, directories, fault, message):
    server.pending_faults = [fault] * 3
    assert_load_fails(message, directories.data)
    assert server.request_count == 3
    assert list(directories.cache.iterdir()) == []


def test_corrupt_local_file_raises_and_is_not_overwritten(server, directories):
    path = directories.data / "heart.dat"
    truncated_content = HEART_CONTENT[:-3]
    path.write_bytes(truncated_content)
    assert_load_fails("corrupt", directories.data)
    assert path.read_bytes() == truncated_content


def test_offline_mode_forbids_download(server, directories, monkeypatch):
    monkeypatch.setenv("LQLELAB_OFFLINE", "1")
    assert_load_fails("LQLELAB_OFFLINE", directories.data)


def test_unknown_name_error_lists_valid_names():
    with pytest.raises(ValueError, match="usps, alphadigits"):
        datasets.load("mnist")


def load_or_skip(name):
    if not datasets.is_available(name):
        pytest.skip(f"the file of {name} is not on this machine")
    return datasets.load(name)


@pytest.mark.parametrize(
    ("name", "shape", "class_count", "image_shape"),
    [
        ("usps", (11000, 256), 10, (16, 16)),
        ("alphadigits", (1404, 320), 36, (20, 16)),
        ("coil20", (1440, 1024), 20, (32, 32)),
        ("orl", (400, 10304), 40, (112, 92)),
        ("yale", (165, 10000), 15, (100, 100)),
        ("frey", (1965, 560), None, (28, 20)),
        ("heart", (270, 13), 2, None),
        ("mice", (1080, 77), 8, None),
        ("wine", (178, 13), 3, None),
        ("iris", (150, 4), 3, None),
    ],
)
def test_dataset_layout(name, shape, class_count, image_shape):
    dataset = load_or_skip(name)
    assert dataset.data.shape == shape
    assert dataset.data.dtype == np.float64
    assert dataset.get("image_shape") == image_shape
    if class_count is not None:
        assert set(dataset.target) == set(range(class_count))
    if image_shape is not None:
        assert dataset.data.min() >= 0
        assert 0.9 < dataset.data.max() <= 1


def test_usps_digits_are_upright_and_correctly_labelled():
    usps = load_or_skip("usps")

    def compute_mean_image(digit):
        return usps.data[usps.target == digit].mean(axis=0).reshape(16, 16)

    center = np.s_[7:9, 7:9]
    assert compute_mean_image(0)[center].mean() < 0.2
    assert compute_mean_image(1)[center].mean() > 0.6
    seven = compute_mean_image(7)
    assert seven[:4].sum() > 1.5 * seven[-4:].sum()  # Its bar is at the top.


def test_mice_keeps_missing_values_and_text_columns():
    mice = load_or_skip("mice")
    assert np.count_nonzero(np.isnan(mice.data)) == 1396
    assert mice.frame.shape == (1080, 82)


@pytest.mark.parametrize("hole", [False, True])
def test_swiss_roll_matches_scikit_learn_and_has_noise_free_target(hole):
    noisy = datasets.swiss_roll(200, noise=0.5, hole=hole, seed=3)
    noise_free = datasets.swiss_roll(200, noise=0.0, hole=hole, seed=3)
    expected_data, _ = make_swiss_roll(200, noise=0.5, hole=hole, random_state=3)
    assert np.array_equal(noisy.data, expected_data)
    assert np.array_equal(noisy.target, noise_free.target)
    assert np.array_equal(noise_free.target[:, 1], noise_free.data[:, 1])

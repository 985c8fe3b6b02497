"""Read Fashion-MNIST: its 60,000 training images, followed by its 10,000 test images."""

import gzip
import os
from pathlib import Path

import numpy as np

from lqlelab.datasets.files import MissingDataError

DEBIAN_DIRECTORY = "/usr/share/datasets/fashion-mnist"
IMAGE_COUNT = 70_000
IMAGE_SHAPE = (28, 28)
PIXEL_COUNT = IMAGE_SHAPE[0] * IMAGE_SHAPE[1]
MAX_PIXEL_VALUE = 255
# An IDX file starts with a 4-byte magic number, and 4 bytes for the size of each dimension.
IMAGE_HEADER_BYTES = 16
LABEL_HEADER_BYTES = 8


def load_images(row_count: int = IMAGE_COUNT) -> np.ndarray:
    """Return the first `row_count` images, one to a row, with pixels from 0 to 1."""
    pixels = _read_values("images-idx3", IMAGE_HEADER_BYTES, row_count * PIXEL_COUNT)
    return pixels.reshape(-1, PIXEL_COUNT) / MAX_PIXEL_VALUE


def load_labels(row_count: int = IMAGE_COUNT) -> np.ndarray:
    """Return the class labels of the first `row_count` images."""
    return _read_values("labels-idx1", LABEL_HEADER_BYTES, row_count).astype(int)


def _read_values(file_kind: str, header_bytes: int, value_count: int) -> np.ndarray:
    """Read up to `value_count` bytes from the training file and then the test file."""
    directory = Path(os.environ.get("FASHION_MNIST", DEBIAN_DIRECTORY))
    content = b""
    for split in ("train", "t10k"):
        path = directory / f"{split}-{file_kind}-ubyte.gz"
        if not path.exists():
            raise MissingDataError(
                f"{path} is missing. Install Debian's dataset-fashion-mnist, or set FASHION_MNIST "
                "to a directory with the files of github.com/zalandoresearch/fashion-mnist."
            )
        with gzip.open(path) as file:
            file.seek(header_bytes)
            content += file.read(value_count - len(content))
    return np.frombuffer(content, np.uint8)

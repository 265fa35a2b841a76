"""The folder, outside the checkout, where `tools/dev` keeps what it has fetched and worked out."""

import os
from pathlib import Path

CACHE = Path(os.environ["WEIR_CACHE"])

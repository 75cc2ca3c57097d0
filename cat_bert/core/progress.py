"""Progress bars on stderr. They follow the log level, so a library's caller sees none unasked."""

import logging
import sys
from typing import Any

from tqdm import tqdm


def progress_bar(logger: logging.Logger, title: str, total: int, unit: str, **options: Any) -> tqdm:
    """Appears only if the work takes a moment, and redraws rarely when it goes to a file."""
    return tqdm(
        desc=title,
        total=total,
        unit=unit,
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 15,
        maxinterval=60,
        smoothing=0.05,
        dynamic_ncols=True,
        disable=not logger.isEnabledFor(logging.INFO),
        **options,
    )

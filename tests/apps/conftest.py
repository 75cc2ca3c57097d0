from tests.apps.server.conftest import serve  # noqa: F401
from tests.reader.conftest import (  # noqa: F401
    documents,
    handbook,
    library,
    pointer,
    pointing_reader,
    without_ocr,
)

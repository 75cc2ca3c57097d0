from tests.apps.server.conftest import serve  # noqa: F401
from tests.reader.conftest import pointer, pointing_reader, without_ocr  # noqa: F401

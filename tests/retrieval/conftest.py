from tests.documents.conftest import pointer, pointing_reader, without_ocr  # noqa: F401
from tests.serving.conftest import serve  # noqa: F401

from tests.reader.conftest import pointer, pointing_reader, without_ocr  # noqa: F401

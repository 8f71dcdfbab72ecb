from tools.generate_api_reference import OUTPUT_PATH, render_api_reference


def test_api_reference_matches_the_docstrings():
    assert OUTPUT_PATH.read_text("utf-8") == render_api_reference(), "run `make docs`"

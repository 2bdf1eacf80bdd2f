import pytest

from web.rendering import markdown


def test_a_long_document_and_a_dense_table_are_rendered():
    assert (
        markdown.to_html("## A step\n\nRun `make`, **then** wait.\n\n" * 500).count("<h2>") == 500
    )
    assert markdown.to_html("|a|b|c|\n|-|-|-|\n" + "| 1 | 2 | 3 |\n" * 200).count("<td>") == 600


@pytest.mark.parametrize(
    "text",
    ["|a" * 400 + "\n" + "|-" * 400 + "\n" + "|a\n" * 200, "[a](" * 20_000, "word " * 50_000],
    ids=["cells", "marks", "length"],
)
def test_text_past_the_budget_is_shown_whole_as_it_was_written(text):
    assert markdown.to_html(text) == f"<pre>{text}</pre>"


def test_the_cache_is_bounded_by_the_size_of_what_it_holds():
    markdown.to_html("word " * 50_000)
    assert 500_000 < markdown._rendered.cache.currsize <= markdown.CACHED_LENGTH_MAX

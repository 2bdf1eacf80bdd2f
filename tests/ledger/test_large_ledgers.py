from benchmarks import ledgers

COUNTED = """SELECT CASE WHEN lane IN ('backlog', 'done', 'abandoned') THEN lane ELSE 'others' END,
             count(*) FROM views.tasks GROUP BY 1"""


def test_the_board_counts_a_ledger_that_was_projected_in_large_batches(own_product):
    product = own_product()
    project = product.project()
    ledgers.fill(product, project, ledgers.daily_work, 2)
    product.launch("ask('ls')", project).request()
    product.post(f"/projects/{project}/tasks", title="The odd one")
    expected = {"backlog": 101, "done": 20, "abandoned": 80, "others": 1}
    assert product.get(f"/projects/{project}")["open_tasks"] == 102
    with product.database() as database:
        assert (
            dict(database.execute("SELECT lane, count FROM views.tallies").fetchall()) == expected
        )
        assert dict(database.execute(COUNTED).fetchall()) == expected
    board = f"{product.url}/projects/{project}"
    assert "51 more." in product.http.get(board).text
    assert " more." not in product.http.get(board, params={"q": "odd"}).text

import json

import pytest

from tests.leaderboard.labels import source, vote

VOTES = "/api/v1/benchmarks/shapes/votes?board=votes&model=gamma&size="


@pytest.mark.parametrize("count", [0, 1, 2000])
def test_a_list_read_whole_equals_its_one_page(shapes, admin_client, client, count):
    vote(votes := source(shapes), "alpha", "beta")
    vote(votes, "alpha", "gamma", times=count)
    reply = admin_client.get(VOTES + "all")
    assert reply["Content-Type"] == "application/json"
    whole = json.loads(reply.getvalue())
    assert whole == admin_client.get(VOTES + "10000").json()
    assert whole["count"] == len(whole["rows"]) == count
    assert client.get(VOTES + "all").status_code == 401

import random

from tests.objects.helpers import ChunkedUpload, absent, digest_of, large, put_object, send_object, swap_ref
from tests.objects.on_both_stores import server_settings  # noqa: F401
from tests.support.http import all_at_once, data

RACERS = 8


def racers(live):
    return [live.state_as(live.admin_key) for _ in range(RACERS)]


def test_of_racing_swaps_one_wins(live):
    apis, expected = racers(live), None
    for round_ in range(4):
        targets = [put_object(live.state, b"%d %d" % (round_, n)) for n in range(RACERS)]
        replies = all_at_once(RACERS, lambda n, to=targets, old=expected: swap_ref(apis[n], "main", to[n], old))
        assert sorted(reply.status_code for reply in replies) == [200] + [409] * (RACERS - 1)
        expected = next(target for target, reply in zip(targets, replies, strict=True) if reply.is_success)
        assert data(live.state.get("/refs/main"))["ref"]["target"] == expected


def test_of_racing_uploads_one_stores_the_object(live):
    apis, content = racers(live), large("shared")
    statuses = all_at_once(RACERS, lambda n: send_object(apis[n], content).status_code)
    assert sorted(statuses) == [200] * (RACERS - 1) + [201]
    assert absent(live.state, content) == []


def test_questions_in_any_order_do_not_deadlock(live):
    apis, digests = racers(live), [put_object(live.state, b"%d" % n) for n in range(40)]

    def ask(n):
        orders = (random.Random(n * 10 + again).sample(digests, len(digests)) for again in range(5))
        return [data(apis[n].post("/objects/missing", json={"digests": order}))["missing"] for order in orders]

    assert all_at_once(RACERS, ask) == [[[]] * 5] * RACERS


def test_a_large_object_goes_up_in_parts_and_streams_down_however_often_it_is_completed(live):
    content = random.Random(0).randbytes(27 * 2**20)
    upload = ChunkedUpload(live.state, digest_of(content))
    pieces = [content[: 25 * 2**20], content[25 * 2**20 :]]
    all_at_once(2, lambda n: data(upload.part(n + 1, iter([pieces[n]]))))
    assert sorted(all_at_once(3, lambda _: upload.complete().status_code)) == [200, 200, 201]
    assert not absent(live.state, content)

from tests.catalog.helpers import advance, component, doc, entity, facet_of, listed, snapshot, upload
from tests.support.http import all_at_once, data

WRITERS, READERS, ROUNDS = 3, 2, 10


def test_racing_advances_form_one_chain_and_readers_never_see_half_a_catalog(live):
    versions = {}
    for n in range(WRITERS):
        own = [component(f"v{n}-{index:02}", docs={"overview": doc("Text")}) for index in range(30 + n)]
        digest = upload(live.state, snapshot(component("shared"), *own, entity("Repo", f"w{n}"), docs=["Text"]))
        versions[digest] = ["shared", *(document["identity"]["name"] for document in own), f"w{n}"]
    digests, finished = list(versions), []
    first = data(advance(live.state, digests[0], commit="first"))["head"]

    def write(n, api):
        try:
            return [data(advance(api, digests[n], commit=f"{n}-{again}")) for again in range(ROUNDS)]
        finally:
            finished.append(n)

    def read(api):
        while len(finished) < WRITERS:
            rows, docs, facet = listed(live, api=api), listed(live, "docs", api), facet_of(live)
            assert [row["name"] for row in rows] == versions[rows[0]["headDigest"]]
            assert [row["entityName"] for row in docs] == versions[docs[0]["headDigest"]][1:-1]
            assert facet["displayName"] == versions[facet["headDigest"]][-1]
        return []

    key = live.admin_key
    replies = all_at_once(WRITERS + READERS, lambda n: write(n, live.state_as(key)) if n < WRITERS else read(live.api))
    replaced = {reply["head"]["commit"]: reply["previous"] for each in replies for reply in each}
    history = data(live.state.get("/catalog/heads/history"))["heads"]
    assert (len(history), history[-1]) == (WRITERS * ROUNDS + 1, first)
    assert [replaced[head["commit"]] for head in history[:-1]] == history[1:]
    assert [row["name"] for row in listed(live)] == versions[history[0]["digest"]]

from tests.objects.helpers import ChunkedUpload, blob, put_object, swap_ref, tree
from tests.support.http import data


def seed(tenant):
    api, slug = tenant.state, tenant.organization.slug
    small, large = blob(slug.encode()), blob(slug.encode() * 30_000)
    digest = put_object(api, small)
    put_object(api, large)
    data(swap_ref(api, f"{slug}/current", put_object(api, tree({"large": large, "small": small}), "tree")))
    put_object(api, f"{slug} garbage".encode())
    upload = ChunkedUpload(api, digest)
    data(upload.part(1, small))
    return {"digest": digest, "upload_id": upload.id, "part_number": 1, "ref_name": f"{slug}/current"}

from typing import Any

from orunbase.server.openapi.shapes import NO_BODY, Described, Raw, enveloped
from state.secrets import serializers
from state.secrets.views.leased import JobSecrets
from state.secrets.views.management import Policies, Secrets

_SECRET = enveloped(secret=serializers.SecretSerializer)
_VALUES = Raw(type="object", additionalProperties={"type": "string"})

PLANES: dict[str, dict[Any, Described]] = {
    "Secrets": {
        Secrets.list: Described(
            "A rung's secrets, or with `chain` those that win in an environment",
            enveloped(secrets=[serializers.WinnerSerializer]),
            query={"chain": bool},
        ),
        Secrets.create: Described("Set a secret", _SECRET, (201,), serializers.NewSecretSerializer),
        Secrets.import_many: Described(
            "Set several", enveloped(results=[{"secretKey": str, "status": str}]), body=serializers.ImportSerializer
        ),
        Secrets.rotate: Described("Add a version", _SECRET, body=serializers.RotationSerializer),
        Secrets.revoke: Described("Revoke every version", _SECRET),
        Secrets.versions: Described("A secret's versions", enveloped(versions=[serializers.VersionSerializer])),
        Secrets.reveal: Described(
            "Show a value, and audit why",
            enveloped(secret={"value": str, "version": int}),
            body=serializers.RevealSerializer,
        ),
        Secrets.record_sync: Described(
            "Note that a value was copied",
            enveloped(sync=serializers.SyncSerializer),
            (201,),
            serializers.SyncSerializer,
        ),
        Policies.update: Described("Always 501: roles alone decide", NO_BODY, ()),
        JobSecrets.resolve: Described(
            "The values that a job needs, under its live lease",
            enveloped(secrets=_VALUES, resolved=[serializers.ServedSerializer], ttlSeconds=int),
            body=serializers.ResolveSerializer,
        ),
        JobSecrets.publish: Described(
            "Store a job's outputs, under its live lease",
            enveloped(secrets=[serializers.WrittenSerializer]),
            body=serializers.OutputsSerializer,
        ),
    },
}

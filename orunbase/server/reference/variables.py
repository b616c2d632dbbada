"""The shell variables in the reference's examples, and where the value of each comes from."""

from typing import NamedTuple


class Source(NamedTuple):
    about: str
    route: str = ""  # the name of one whose reply has it


# The reference's first block sets these.
COMMON = ("ORUN_BACKEND_URL", "ORUN_TOKEN", "ORUN_WORKSPACE", "ORUN_PROJECT")

SOURCES = {
    "ACCESS_TOKEN": Source(
        "A person's own token. After `orun auth login`, `orun auth token` prints it.", "CliLogin_poll_device"
    ),
    "AGENT_COORD_API_TOKEN": Source("An API key with record scopes.", "ApiKeys_create"),
    "DELIVERY_ID": Source("A delivery's `id`.", "WebhookDeliveries_list"),
    "DEPLOYMENT_ID": Source("A deployment's `id`.", "Deployments_list"),
    "DEVICE_CODE": Source("A new login's `deviceCode`.", "CliLogin_start_device"),
    "DIGEST": Source(
        'The name of an object, such as a plan or a snapshot. A file\'s is `sha256:$(sha256sum "$FILE" | cut -c-64)`.',
        "Objects_list",
    ),
    "DOCTOR_TOKEN": Source("Only `orunbase doctor` makes one, to test a proxy with this request."),
    "EMAIL": Source("A member's email address.", "Members_list"),
    "ENDPOINT_ID": Source("A webhook's `id`.", "WebhookEndpoints_list"),
    "ENVIRONMENT": Source("An environment's slug, such as `staging`.", "Environments_list"),
    "EVENT_ID": Source("An event's `id`.", "AuditTrail_events"),
    "FILE": Source("The path of the file to send."),
    "INVITATION_CODE": Source("The `code` in the link that you were sent.", "Invitations_create"),
    "INVITATION_ID": Source("An invitation's `id`.", "Invitations_list"),
    "ISSUER": Source("The URL of an issuer that an operator has listed. `orunbase issuer list` shows them."),
    "JOB_ID": Source("A job's `jobId`, such as `orders.staging.deploy`.", "Runs_jobs"),
    "KEY_ID": Source("An API key's `id`.", "ApiKeys_list"),
    "LINK_ID": Source("A link's `id`.", "Links_list"),
    "LOGIN_ID": Source("The `id` of one of your CLI logins.", "Logins_list"),
    "MEMBER_ID": Source("A member's `id`.", "Members_list"),
    "OIDC_TOKEN": Source("The token that CI gives a job of a linked repository, for the audience `orun-cloud`."),
    "ORUNBASE_METRICS_TOKEN": Source("The server's setting of that name."),
    "PART_NUMBER": Source("The part's place in the object, from 1."),
    "PROJECT_ID": Source("A project's `id`.", "Projects_list"),
    "RECORD_PATH": Source("A record's path, such as `claims/acme/shop/7.json`.", "Records_list"),
    "REFRESH_TOKEN": Source("A login's `refreshToken`.", "CliLogin_poll_device"),
    "REF_NAME": Source("A ref's name, such as `catalogs/current`.", "Refs_list"),
    "REMOTE_URL": Source("The address that git clones from, as `git remote get-url origin` prints it."),
    "RULE_ID": Source("A trust rule's `id`.", "TrustRules_list"),
    "RUN_ID": Source("A run's `runId`.", "Runs_list"),
    "SECRET_ID": Source("A secret's `id`.", "Secrets_list"),
    "SUBSCRIPTION_ID": Source("A subscription's `id`.", "WebhookSubscriptions_list"),
    "TFSTATE_NAME": Source("A state's name, such as `network/production`.", "TerraformStates_list"),
    "UPLOAD_ID": Source("A new upload's `uploadId`.", "Uploads_start"),
    "VERSION": Source("The record's `version`.", "OneRecord_retrieve"),
    "WEBHOOK_SECRET": Source("The link's webhook secret.", "ProjectLinks_webhook_secret"),
}

from orunbase.accounts import invitations, tokens
from orunbase.accounts.models import AuditEntry, Login


def seed(tenant):
    """Beside the member, the invitation and the login that other folders store."""
    organization, project = tenant.organization, tenant.project
    key, _ = tokens.create_api_key(tenant.access, name=f"{organization.slug}-runner", role="builder", project=project)
    return {
        "key_id": key.actor_id,
        "member_id": project.roles.earliest("id").membership.user_id,
        "invitation_id": f"inv_{invitations.history(organization).earliest('id').pk}",
        "login_id": Login.objects.filter(user__memberships__organization=organization).earliest("created_at").id,
        "event_id": AuditEntry.objects.filter(project=project).earliest("id").event_id,
    }

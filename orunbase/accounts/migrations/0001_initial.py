import django.db.models.deletion
import orunbase.accounts.models.tenants
import orunbase.core.clock
import orunbase.core.columns
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='User',
            fields=[
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('id', orunbase.core.columns.PrefixedIdField('usr')),
                ('email', models.EmailField(max_length=254, unique=True)),
                ('display_name', models.CharField(blank=True, max_length=100)),
                ('is_operator', models.BooleanField(default=False, help_text='Sees and manages every organization in the console.')),
                ('is_active', models.BooleanField(default=True)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now, editable=False)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='RateCounter',
            fields=[
                ('key', models.CharField(max_length=100, primary_key=True, serialize=False)),
                ('attempts', models.PositiveIntegerField()),
                ('resets_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Grant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('flow', models.CharField(choices=[('browser', 'Browser'), ('device', 'Device')], max_length=8)),
                ('poll_digest', models.CharField(help_text='Of the code that the CLI keeps.', max_length=64, unique=True)),
                ('approval_digest', models.CharField(help_text='Of the code that the person brings.', max_length=64, unique=True)),
                ('host', models.CharField(blank=True, max_length=255)),
                ('address', models.CharField(blank=True, max_length=64)),
                ('status', models.CharField(choices=[('pending', 'Pending'), ('approved', 'Approved'), ('denied', 'Denied'), ('redeemed', 'Redeemed')], default='pending', max_length=8)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('expires_at', models.DateTimeField(db_index=True)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Login',
            fields=[
                ('id', orunbase.core.columns.PrefixedIdField('ses')),
                ('host', models.CharField(blank=True, help_text='What the CLI called its machine.', max_length=255)),
                ('address', models.CharField(blank=True, help_text='Where the login began.', max_length=64)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('refreshed_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('expires_at', models.DateTimeField(db_index=True)),
                ('ended_at', models.DateTimeField(null=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='logins', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'verbose_name': 'CLI login',
            },
        ),
        migrations.CreateModel(
            name='Organization',
            fields=[
                ('id', orunbase.core.columns.PrefixedIdField('org')),
                ('ref', models.CharField(default=orunbase.accounts.models.tenants.new_workspace_ref, editable=False, max_length=11, unique=True, verbose_name='workspace ref')),
                ('slug', orunbase.core.columns.ByteOrderedField(max_length=63)),
                ('name', models.CharField(max_length=100)),
                ('run_retention_days', models.PositiveIntegerField(blank=True, help_text='How long finished runs and their logs stay. Empty keeps them for ever.', null=True)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now, editable=False)),
                ('deleted_at', models.DateTimeField(editable=False, null=True)),
            ],
            options={
                'constraints': [models.UniqueConstraint(condition=models.Q(('deleted_at', None)), fields=('slug',), name='organization_slug')],
            },
        ),
        migrations.CreateModel(
            name='Invitation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('email', models.EmailField(max_length=254)),
                ('role', models.CharField(choices=[('owner', 'Owner'), ('admin', 'Admin'), ('builder', 'Builder'), ('viewer', 'Viewer')], max_length=16)),
                ('digest', models.CharField(editable=False, max_length=64, unique=True)),
                ('inviter_name', models.CharField(max_length=255)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now, editable=False)),
                ('expires_at', models.DateTimeField()),
                ('organization', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='invitations', to='accounts.organization')),
            ],
        ),
        migrations.CreateModel(
            name='DataKey',
            fields=[
                ('id', models.CharField(max_length=40, primary_key=True, serialize=False)),
                ('master_key_id', models.CharField(max_length=16)),
                ('wrapped', models.BinaryField()),
                ('organization', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='accounts.organization')),
            ],
        ),
        migrations.CreateModel(
            name='Project',
            fields=[
                ('id', orunbase.core.columns.PrefixedIdField('prj')),
                ('slug', orunbase.core.columns.ByteOrderedField(max_length=63)),
                ('name', models.CharField(max_length=100)),
                ('claim_wait_seconds', models.PositiveIntegerField(default=0, help_text='How long the server holds a claim that cannot be granted yet. 0 answers at once.')),
                ('oidc_enabled', models.BooleanField(default=True, verbose_name='OIDC enabled')),
                ('api_key_enabled', models.BooleanField(default=True, verbose_name='API keys enabled')),
                ('allowed_ref_pattern', models.CharField(blank=True, max_length=255, null=True)),
                ('allowed_environments', models.JSONField(blank=True, null=True)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now, editable=False)),
                ('organization', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='projects', to='accounts.organization')),
            ],
        ),
        migrations.CreateModel(
            name='Environment',
            fields=[
                ('id', orunbase.core.columns.PrefixedIdField('env')),
                ('slug', orunbase.core.columns.ByteOrderedField(max_length=100)),
                ('name', models.CharField(max_length=100)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now, editable=False)),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='environments', to='accounts.project')),
            ],
        ),
        migrations.CreateModel(
            name='AuditEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('request_id', models.CharField(blank=True, max_length=32)),
                ('actor_id', models.CharField(max_length=40)),
                ('actor_kind', models.CharField(max_length=20)),
                ('actor_name', models.CharField(max_length=255)),
                ('action', models.CharField(max_length=64)),
                ('target', models.TextField(blank=True)),
                ('details', models.JSONField(default=dict)),
                ('organization', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='accounts.organization')),
                ('project', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='accounts.project')),
            ],
            options={
                'verbose_name_plural': 'audit trail',
            },
        ),
        migrations.CreateModel(
            name='RefreshToken',
            fields=[
                ('digest', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('spent_at', models.DateTimeField(null=True)),
                ('login', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='refresh_tokens', to='accounts.login')),
            ],
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('api_key', 'API key'), ('access', 'CLI access token'), ('workflow', 'Workflow token')], max_length=16)),
                ('digest', models.CharField(editable=False, max_length=64, unique=True)),
                ('hint', models.CharField(editable=False, help_text="The secret's first characters.", max_length=16)),
                ('actor_id', models.CharField(db_index=True, editable=False, max_length=40)),
                ('name', models.CharField(max_length=255)),
                ('role', models.CharField(blank=True, choices=[('owner', 'Owner'), ('admin', 'Admin'), ('builder', 'Builder'), ('viewer', 'Viewer')], max_length=16)),
                ('read_scopes', models.JSONField(blank=True, default=list)),
                ('write_scopes', models.JSONField(blank=True, default=list)),
                ('claims', models.JSONField(blank=True, default=dict, help_text='What a workflow proved about itself.')),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now, editable=False)),
                ('expires_at', models.DateTimeField(blank=True, db_index=True, null=True)),
                ('revoked_at', models.DateTimeField(editable=False, null=True)),
                ('last_used_at', models.DateTimeField(editable=False, null=True)),
                ('login', models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='access_tokens', to='accounts.login')),
                ('organization', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to='accounts.organization')),
                ('project', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to='accounts.project')),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('owner', 'Owner'), ('admin', 'Admin'), ('builder', 'Builder'), ('viewer', 'Viewer')], max_length=16)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now, editable=False)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to=settings.AUTH_USER_MODEL)),
                ('organization', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='accounts.organization')),
            ],
            options={
                'verbose_name': 'member',
                'constraints': [models.UniqueConstraint(fields=('organization', 'user'), name='one_membership')],
            },
        ),
        migrations.AddConstraint(
            model_name='project',
            constraint=models.UniqueConstraint(fields=('organization', 'slug'), name='project_slug'),
        ),
        migrations.AddConstraint(
            model_name='environment',
            constraint=models.UniqueConstraint(fields=('project', 'slug'), name='environment_slug'),
        ),
        migrations.AddIndex(
            model_name='auditentry',
            index=models.Index(fields=['organization', 'id'], name='audit_by_organization'),
        ),
        migrations.AddConstraint(
            model_name='token',
            constraint=models.UniqueConstraint(condition=models.Q(('kind', 'api_key'), ('revoked_at', None)), fields=('organization', 'name'), name='live_api_key_name'),
        ),
    ]

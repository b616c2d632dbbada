import django.db.models.deletion
import orunbase.core.clock
import orunbase.core.columns
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Link',
            fields=[
                ('id', orunbase.core.columns.PrefixedIdField('wsl')),
                ('remote_url', models.CharField(max_length=512, verbose_name='remote')),
                ('provider', models.CharField(blank=True, max_length=32)),
                ('provider_repo_id', models.CharField(blank=True, db_index=True, max_length=255, verbose_name='repository id')),
                ('provider_owner_id', models.CharField(blank=True, max_length=255, verbose_name='owner id')),
                ('provider_owner_login', models.CharField(blank=True, max_length=255, verbose_name='owner')),
                ('sealed_webhook_secret', models.BinaryField(null=True)),
                ('creator_id', models.CharField(max_length=40)),
                ('creator_kind', models.CharField(max_length=20)),
                ('creator_name', models.CharField(max_length=255, verbose_name='linked by')),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now, editable=False)),
                ('last_seen_at', models.DateTimeField(editable=False, null=True)),
                ('removed_at', models.DateTimeField(editable=False, null=True)),
                ('organization', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='links', to='accounts.organization')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='links', to='accounts.project')),
            ],
        ),
        migrations.CreateModel(
            name='Trigger',
            fields=[
                ('id', orunbase.core.columns.PrefixedIdField('trg')),
                ('delivery_id', models.CharField(max_length=100)),
                ('provider', models.CharField(max_length=32)),
                ('provider_repo_id', models.CharField(max_length=255, verbose_name='repository id')),
                ('repo_full_name', models.CharField(max_length=255, verbose_name='repository')),
                ('kind', models.CharField(choices=[('push', 'Push'), ('pull_request', 'Pull request')], max_length=16)),
                ('action', models.CharField(blank=True, max_length=16)),
                ('ref', models.TextField(blank=True)),
                ('commit_sha', models.CharField(max_length=64, verbose_name='commit')),
                ('base_sha', models.CharField(blank=True, max_length=64, verbose_name='base commit')),
                ('pr_number', models.PositiveIntegerField(null=True, verbose_name='pull request')),
                ('actor_login', models.CharField(blank=True, max_length=255, verbose_name='by')),
                ('occurred_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('link', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='triggers', to='links.link')),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='triggers', to='accounts.project')),
            ],
        ),
        migrations.AddConstraint(
            model_name='link',
            constraint=models.UniqueConstraint(condition=models.Q(('removed_at', None)), fields=('remote_url', 'organization'), name='link_of_remote'),
        ),
        migrations.AddConstraint(
            model_name='link',
            constraint=models.UniqueConstraint(condition=models.Q(('removed_at', None)), fields=('project',), name='link_of_project'),
        ),
        migrations.AddConstraint(
            model_name='link',
            constraint=models.UniqueConstraint(condition=models.Q(('removed_at', None), models.Q(('provider_repo_id', ''), _negated=True)), fields=('organization', 'provider_repo_id'), name='link_of_repository'),
        ),
        migrations.AddIndex(
            model_name='trigger',
            index=models.Index(fields=['project', 'occurred_at', 'id'], name='triggers_by_time'),
        ),
        migrations.AddConstraint(
            model_name='trigger',
            constraint=models.UniqueConstraint(fields=('link', 'delivery_id'), name='one_trigger_a_delivery'),
        ),
    ]

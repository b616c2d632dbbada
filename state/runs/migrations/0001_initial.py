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
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', orunbase.core.columns.ByteOrderedField(max_length=256, verbose_name='job id')),
                ('component', models.CharField(blank=True, max_length=256)),
                ('environment', models.CharField(blank=True, max_length=256)),
                ('deps', models.TextField(default='[]', help_text='The ids of its dependencies, as JSON.')),
                ('waiting_on', models.IntegerField(default=0, help_text='How many of them have not succeeded.')),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('claimed', 'Claimed'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('timed_out', 'Timed Out'), ('canceled', 'Canceled')], db_default='queued', max_length=16)),
                ('attempt', models.IntegerField(db_default=1, help_text='Also the lease epoch.')),
                ('expiries', models.IntegerField(db_default=0, help_text='Leases lost since it was created or last retried.')),
                ('memoized', models.BooleanField(db_default=False)),
                ('started_at', models.DateTimeField(help_text='When this attempt was claimed.', null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('error_json', models.TextField(db_default='null', help_text='The error text, as JSON, since it may hold NUL.')),
                ('result_digest', models.CharField(db_default='', max_length=71)),
                ('completed_seq', models.IntegerField(help_text="The event of this attempt's accepted completion.", null=True)),
                ('runner_id', models.CharField(db_default='', max_length=256)),
                ('holder_id', models.CharField(db_default='', help_text='The actor that took the lease.', max_length=40)),
                ('epochless', models.BooleanField(db_default=False, help_text='The lease was taken by a contract 1 claim.')),
                ('lease_expires_at', models.DateTimeField(null=True)),
                ('log_chunks', models.IntegerField(db_default=0)),
                ('log_bytes', models.BigIntegerField(db_default=0)),
            ],
        ),
        migrations.CreateModel(
            name='Sweep',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('last_sweep', models.DateTimeField()),
                ('grace_until', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Edge',
            fields=[
                ('pk', models.CompositePrimaryKey('dependency', 'dependent', blank=True, editable=False, primary_key=True, serialize=False)),
                ('dependency', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='runs.job')),
                ('dependent', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='runs.job')),
            ],
        ),
        migrations.CreateModel(
            name='EarlierCompletion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempt', models.IntegerField()),
                ('runner_id', models.CharField(max_length=256)),
                ('seq', models.IntegerField()),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='earlier_completions', to='runs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('ulid', models.CharField(max_length=26, verbose_name='run id')),
                ('plan_digest', models.CharField(max_length=71)),
                ('source', models.CharField(choices=[('cli', 'CLI'), ('ci', 'CI')], max_length=8)),
                ('environment', models.CharField(blank=True, max_length=255)),
                ('git_commit', orunbase.core.columns.ByteOrderedField(blank=True, max_length=255)),
                ('git_ref', models.CharField(blank=True, max_length=512)),
                ('git_dirty', models.BooleanField(default=False)),
                ('branch', models.CharField(blank=True, help_text='The ref, without refs/heads/.', max_length=512)),
                ('labels', models.JSONField(default=dict)),
                ('dry_run', models.BooleanField(default=False)),
                ('creator_id', models.CharField(max_length=40)),
                ('creator_kind', models.CharField(max_length=20)),
                ('creator_name', models.CharField(max_length=255)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('status', models.CharField(choices=[('pending', 'Pending'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('canceled', 'Canceled')], default='pending', max_length=16)),
                ('started_at', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('idle_since', models.DateTimeField(default=orunbase.core.clock.now, help_text='When a lease last ended.')),
                ('queued', models.IntegerField(default=0)),
                ('runnable', models.IntegerField(default=0)),
                ('running', models.IntegerField(default=0)),
                ('succeeded', models.IntegerField(default=0)),
                ('failed', models.IntegerField(default=0)),
                ('seq', models.IntegerField(default=0, help_text="The last event's number.")),
                ('log_chunks', models.BigIntegerField(default=0)),
                ('log_bytes', models.BigIntegerField(default=0)),
                ('retired', models.BooleanField(default=False, help_text='Past its retention, and being removed in batches.')),
                ('organization', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='accounts.organization')),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='accounts.project')),
            ],
        ),
        migrations.AddField(
            model_name='job',
            name='run',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='jobs', to='runs.run'),
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('pk', models.CompositePrimaryKey('run', 'seq', blank=True, editable=False, primary_key=True, serialize=False)),
                ('seq', models.IntegerField()),
                ('body', models.TextField(help_text='The finished JSON, so that reading a log is joining strings.')),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='events', to='runs.run')),
            ],
        ),
        migrations.CreateModel(
            name='LogChunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('seq', models.IntegerField()),
                ('attempt', models.IntegerField()),
                ('size', models.IntegerField()),
                ('content', models.BinaryField(help_text='UTF-8, with lone surrogates passed through.')),
                ('job', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='chunks', to='runs.job')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('job', 'seq'), name='chunk_in_job')],
            },
        ),
        migrations.CreateModel(
            name='Memo',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('input_hash', models.CharField(max_length=256)),
                ('result_digest', models.CharField(max_length=71)),
                ('job_name', models.CharField(max_length=256, verbose_name='job id')),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='memos', to='accounts.project')),
            ],
            options={
                'verbose_name': 'memoized result',
                'constraints': [models.UniqueConstraint(fields=('project', 'input_hash'), name='memo_in_project')],
            },
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['created_at', 'id'], name='run_feed'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['project', 'created_at', 'id'], name='run_by_project'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['organization', 'created_at', 'id'], name='run_by_organization'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['organization', 'status', 'created_at', 'id'], name='run_by_status'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['organization', 'environment', 'created_at', 'id'], name='run_by_environment'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['organization', 'branch', 'created_at', 'id'], name='run_by_branch'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['organization', 'source', 'created_at', 'id'], name='run_by_source'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['git_commit'], name='run_by_commit'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('log_chunks__gt', 0)), fields=['project', 'retired', 'log_chunks', 'log_bytes'], name='run_log_usage'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('retired', True)), fields=['id'], name='run_retired'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(fields=('ulid', 'project'), name='run_id_in_project'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('status', 'queued'), ('waiting_on', 0)), fields=['run', 'name'], name='job_frontier'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('status', 'claimed')), fields=['run'], name='job_leases'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.UniqueConstraint(fields=('run', 'name'), name='job_id_in_run'),
        ),
    ]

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
            name='State',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('component', orunbase.core.columns.ByteOrderedField(max_length=255)),
                ('environment', orunbase.core.columns.ByteOrderedField(max_length=255)),
                ('current_number', models.IntegerField(help_text='The version that Terraform reads, if there is one.', null=True)),
                ('last_number', models.IntegerField(default=0, help_text='The newest version, which may be a rejected one.')),
                ('changed_at', models.DateTimeField(help_text='When it was last written, restored or deleted.', null=True)),
                ('lock_id', models.CharField(blank=True, max_length=255)),
                ('lock_json', models.BinaryField(default=b'', help_text='What the holder said of itself, as sent.')),
                ('locked_at', models.DateTimeField(null=True)),
                ('locker_id', models.CharField(blank=True, max_length=40)),
                ('locker_name', models.CharField(blank=True, max_length=255)),
                ('locker_token_id', models.BigIntegerField(null=True)),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='terraform_states', to='accounts.project')),
            ],
            options={
                'verbose_name': 'Terraform state',
            },
        ),
        migrations.CreateModel(
            name='Version',
            fields=[
                ('id', orunbase.core.columns.PrefixedIdField('tfv')),
                ('number', models.IntegerField()),
                ('rejection', models.CharField(blank=True, choices=[('locked', 'Someone else held the lock'), ('lock_broken', 'Its lock had been broken'), ('other_lineage', 'It took no lock, and has another lineage'), ('stale_serial', 'It took no lock, and its serial did not rise')], max_length=16)),
                ('restored_from', models.IntegerField(null=True)),
                ('serial', models.BigIntegerField(null=True)),
                ('lineage', models.CharField(blank=True, max_length=255)),
                ('size', models.IntegerField()),
                ('sha256', models.CharField(max_length=64, verbose_name='SHA-256')),
                ('lock_id', models.CharField(blank=True, max_length=255)),
                ('actor_id', models.CharField(max_length=40)),
                ('actor_kind', models.CharField(max_length=20)),
                ('actor_name', models.CharField(max_length=255)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('ciphertext', models.BinaryField(default=b'', help_text='Empty if it is in the blob store.')),
                ('blob', orunbase.core.columns.BlobKeyField('tfstate')),
                ('state', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='tfstate.state')),
            ],
            options={
                'verbose_name': 'Terraform state version',
            },
        ),
        migrations.AddIndex(
            model_name='state',
            index=models.Index(condition=models.Q(('locked_at__isnull', False)), fields=['project'], name='tfstate_locks'),
        ),
        migrations.AddConstraint(
            model_name='state',
            constraint=models.UniqueConstraint(fields=('project', 'component', 'environment'), name='tfstate_name'),
        ),
        migrations.AddConstraint(
            model_name='version',
            constraint=models.UniqueConstraint(fields=('state', 'number'), name='tfstate_version_number'),
        ),
    ]

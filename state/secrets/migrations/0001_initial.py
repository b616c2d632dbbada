import django.db.models.deletion
import orunbase.core.clock
import orunbase.core.columns
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Secret',
            fields=[
                ('id', orunbase.core.columns.PrefixedIdField('sec')),
                ('scope', models.CharField(choices=[('personal', 'Personal'), ('environment', 'Environment'), ('project', 'Project'), ('workspace', 'Workspace')], max_length=16, verbose_name='rung')),
                ('place', models.CharField(help_text='The rung as one value, which a unique index can hold.', max_length=81)),
                ('key', orunbase.core.columns.ByteOrderedField(max_length=128)),
                ('display_name', models.CharField(blank=True, max_length=255)),
                ('overridable', models.BooleanField(default=True)),
                ('rotation_policy', models.CharField(blank=True, max_length=255)),
                ('is_output', models.BooleanField(default=False, help_text='A job made it, so any job may write it.')),
                ('version', models.IntegerField(default=0)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('last_rotated_at', models.DateTimeField(null=True)),
                ('last_used_at', models.DateTimeField(null=True)),
                ('revoked_at', models.DateTimeField(null=True)),
                ('environment', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='secrets', to='accounts.environment')),
                ('organization', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='secrets', to='accounts.organization')),
                ('owner', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='secret_overlays', to=settings.AUTH_USER_MODEL)),
                ('project', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='secrets', to='accounts.project')),
            ],
        ),
        migrations.CreateModel(
            name='SecretVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.IntegerField()),
                ('creator_id', models.CharField(max_length=40)),
                ('creator_name', models.CharField(max_length=255)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('ciphertext', models.BinaryField()),
                ('secret', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='secrets.secret')),
            ],
        ),
        migrations.AddConstraint(
            model_name='secret',
            constraint=models.UniqueConstraint(condition=models.Q(('revoked_at', None)), fields=('place', 'key'), name='active_secret'),
        ),
        migrations.AddConstraint(
            model_name='secretversion',
            constraint=models.UniqueConstraint(fields=('secret', 'number'), name='secret_version_number'),
        ),
    ]

import django.db.models.deletion
import orunbase.core.clock
import orunbase.core.columns
import state.objects.models
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='BackupMarker',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('live_until', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='BlobOwner',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('tag', models.CharField(default=state.objects.models.new_tag, max_length=8)),
            ],
        ),
        migrations.CreateModel(
            name='StoredObject',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', orunbase.core.columns.ByteOrderedField(max_length=71)),
                ('kind', models.CharField(help_text="The first uploader's label. Nothing checks it.", max_length=20)),
                ('size', models.BigIntegerField()),
                ('is_tree', models.BooleanField(help_text='Its bytes parse as a tree, so what it refers to must be stored.')),
                ('creator_id', models.CharField(max_length=40)),
                ('creator_kind', models.CharField(max_length=20)),
                ('created_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('touched_at', models.DateTimeField(default=orunbase.core.clock.now, help_text='When it was last wanted.')),
                ('touches', models.BigIntegerField(default=0, help_text='Shows a collector that it was wanted since the marking.')),
                ('blob', orunbase.core.columns.BlobKeyField('objects')),
                ('content', models.BinaryField(default=b'', help_text='Empty if it is in the blob store.')),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='stored_objects', to='accounts.project')),
            ],
            options={
                'verbose_name': 'object',
            },
        ),
        migrations.CreateModel(
            name='Reference',
            fields=[
                ('pk', models.CompositePrimaryKey('source', 'target', blank=True, editable=False, primary_key=True, serialize=False)),
                ('target', orunbase.core.columns.ByteOrderedField(max_length=71)),
                ('source', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='objects.storedobject')),
            ],
        ),
        migrations.CreateModel(
            name='Upload',
            fields=[
                ('id', orunbase.core.columns.PrefixedIdField('upl')),
                ('digest', models.CharField(max_length=71)),
                ('completed', models.BooleanField(default=False, help_text='It stays a while, so that a repeat gets a 200.')),
                ('touched_at', models.DateTimeField(db_index=True, default=orunbase.core.clock.now)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='uploads', to='accounts.project')),
            ],
        ),
        migrations.CreateModel(
            name='Part',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.IntegerField()),
                ('size', models.BigIntegerField()),
                ('blob', orunbase.core.columns.BlobKeyField('uploads')),
                ('upload', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='parts', to='objects.upload')),
            ],
        ),
        migrations.CreateModel(
            name='Ref',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', orunbase.core.columns.ByteOrderedField(max_length=512)),
                ('target', models.CharField(max_length=71)),
                ('writer', models.CharField(max_length=20)),
                ('updated_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='refs', to='accounts.project')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('project', 'name'), name='ref_in_project')],
            },
        ),
        migrations.AddIndex(
            model_name='storedobject',
            index=models.Index(fields=['project', 'created_at', 'id'], name='object_by_age'),
        ),
        migrations.AddIndex(
            model_name='storedobject',
            index=models.Index(fields=['project', 'kind', 'created_at', 'id'], name='object_by_kind'),
        ),
        migrations.AddIndex(
            model_name='storedobject',
            index=models.Index(fields=['project', 'size'], name='object_usage'),
        ),
        migrations.AddIndex(
            model_name='storedobject',
            index=models.Index(condition=models.Q(('blob', ''), _negated=True), fields=['blob'], name='object_blobs'),
        ),
        migrations.AddConstraint(
            model_name='storedobject',
            constraint=models.UniqueConstraint(fields=('project', 'digest'), name='object_in_project'),
        ),
        migrations.AddConstraint(
            model_name='part',
            constraint=models.UniqueConstraint(fields=('upload', 'number'), name='part_in_upload'),
        ),
    ]

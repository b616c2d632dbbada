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
            name='Entity',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('environment', orunbase.core.columns.ByteOrderedField(blank=True, max_length=100)),
                ('ref', orunbase.core.columns.ByteOrderedField(max_length=512)),
                ('kind', orunbase.core.columns.ByteOrderedField(max_length=512)),
                ('kind_order', orunbase.core.columns.ByteOrderedField(blank=True, editable=False, max_length=512)),
                ('kind_key', orunbase.core.columns.ByteOrderedField(editable=False, max_length=16)),
                ('owner_key', orunbase.core.columns.ByteOrderedField(blank=True, editable=False, max_length=16)),
                ('search_text', models.TextField(editable=False)),
                ('fingerprint', models.CharField(editable=False, help_text='Of all that the snapshot says of it.', max_length=32)),
                ('name', models.TextField()),
                ('display_name', models.TextField(blank=True)),
                ('owner', models.TextField(blank=True)),
                ('lifecycle', models.TextField(blank=True)),
                ('system', models.TextField(blank=True)),
                ('language', models.TextField(blank=True)),
                ('description', models.TextField(blank=True)),
                ('tags', models.JSONField()),
                ('links', models.JSONField(help_text='Each {title, url, icon?}. Only http and https URLs are kept.')),
                ('relations', models.JSONField(help_text='Each {type, targetRef}, so that one query reads a whole entity.')),
                ('doc_ref', models.JSONField(null=True)),
                ('organization', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='entities', to='accounts.organization')),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='entities', to='accounts.project')),
            ],
            options={
                'verbose_name_plural': 'entities',
            },
        ),
        migrations.CreateModel(
            name='Facet',
            fields=[
                ('project', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='repo_facet', serialize=False, to='accounts.project')),
                ('entity', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='facet', to='catalog.entity')),
            ],
        ),
        migrations.CreateModel(
            name='Head',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('environment', orunbase.core.columns.ByteOrderedField(blank=True, help_text='Empty is project-wide.', max_length=100)),
                ('digest', models.CharField(max_length=71)),
                ('commit', models.TextField(blank=True)),
                ('advancer_id', models.CharField(max_length=40)),
                ('advancer_kind', models.CharField(max_length=20)),
                ('advancer_name', models.CharField(max_length=255)),
                ('advanced_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('entity_count', models.IntegerField()),
                ('skipped_count', models.IntegerField()),
                ('skipped', models.JSONField(help_text='The first 100 files that were left out, each as {path, reason}.')),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='catalog_heads', to='accounts.project')),
            ],
        ),
        migrations.CreateModel(
            name='Relation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('type', models.TextField()),
                ('target_ref', orunbase.core.columns.ByteOrderedField(max_length=512)),
                ('target_kind', models.TextField(blank=True, help_text='Tells apart entities that share a ref. Empty if unsaid.')),
                ('organization', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='accounts.organization')),
                ('source', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.CASCADE, related_name='outgoing', to='catalog.entity')),
            ],
        ),
        migrations.CreateModel(
            name='Scope',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('environment', orunbase.core.columns.ByteOrderedField(blank=True, max_length=100)),
                ('head', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='current_in', to='catalog.head')),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='catalog_scopes', to='accounts.project')),
            ],
        ),
        migrations.AddField(
            model_name='entity',
            name='scope',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='entities', to='catalog.scope'),
        ),
        migrations.CreateModel(
            name='Doc',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.IntegerField(help_text='0 is the overview.')),
                ('key', models.TextField()),
                ('title', models.TextField()),
                ('role', models.TextField()),
                ('path', models.TextField()),
                ('commit', models.TextField(blank=True)),
                ('digest', models.CharField(max_length=71)),
                ('size', models.BigIntegerField(null=True)),
                ('search_text', models.TextField(editable=False)),
                ('entity', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='docs', to='catalog.entity')),
            ],
            options={
                'indexes': [models.Index(fields=['digest'], name='doc_by_digest')],
                'constraints': [models.UniqueConstraint(fields=('entity', 'position'), name='doc_in_entity')],
            },
        ),
        migrations.AddIndex(
            model_name='head',
            index=models.Index(fields=['project', 'id'], name='head_history'),
        ),
        migrations.AddIndex(
            model_name='relation',
            index=models.Index(fields=['organization', 'target_ref'], name='relation_by_target'),
        ),
        migrations.AddConstraint(
            model_name='scope',
            constraint=models.UniqueConstraint(fields=('project', 'environment'), name='scope_in_project'),
        ),
        migrations.AddIndex(
            model_name='entity',
            index=models.Index(fields=['organization', 'ref', 'kind_order', 'project', 'environment'], name='entity_order'),
        ),
        migrations.AddIndex(
            model_name='entity',
            index=models.Index(fields=['organization', 'kind_key', 'ref'], name='entity_by_kind'),
        ),
        migrations.AddIndex(
            model_name='entity',
            index=models.Index(fields=['organization', 'owner_key', 'ref'], name='entity_by_owner'),
        ),
        migrations.AddIndex(
            model_name='entity',
            index=models.Index(fields=['project', 'ref'], name='entity_by_project'),
        ),
        migrations.AddConstraint(
            model_name='entity',
            constraint=models.UniqueConstraint(fields=('scope', 'ref', 'kind'), name='entity_in_scope'),
        ),
    ]

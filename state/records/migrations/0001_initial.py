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
            name='Record',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', orunbase.core.columns.ByteOrderedField(max_length=520)),
                ('version', models.BigIntegerField()),
                ('deleted', models.BooleanField(default=False)),
                ('updated_by', models.CharField(max_length=255)),
                ('updated_at', models.DateTimeField(default=orunbase.core.clock.now)),
                ('size', models.IntegerField(help_text='The length of the data.')),
                ('data', models.TextField(help_text='JSON as it was sent, without its spacing.')),
                ('organization', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='records', to='accounts.organization')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('deleted', False)), fields=['organization', 'path'], name='record_live')],
                'constraints': [models.UniqueConstraint(fields=('organization', 'path'), name='record_path')],
            },
        ),
    ]

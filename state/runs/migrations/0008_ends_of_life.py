from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0010_ends_of_life'),
        ('runs', '0007_unannounced'),
    ]

    operations = [
        migrations.AddField(
            model_name='run',
            name='idle_at',
            field=models.DateTimeField(help_text='When it turns idle, as last reported. Null if it cannot.', null=True),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('idle_at__isnull', False)), fields=['idle_at'], name='run_by_idleness'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('idle_at__isnull', False)), fields=['organization', 'created_at', 'id'], name='run_left'),
        ),
    ]

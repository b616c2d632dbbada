from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0009_unsent_entries'),
    ]

    operations = [
        migrations.AddField(
            model_name='environment',
            name='archived_at',
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name='environment',
            name='changed_at',
            field=models.DateTimeField(editable=False, help_text='Null if it is as it was created.', null=True),
        ),
        migrations.AddField(
            model_name='organization',
            name='audit_retention_days',
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='organization',
            name='delivery_retention_days',
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='organization',
            name='tfstate_retention_days',
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='project',
            name='archived_at',
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name='project',
            name='changed_at',
            field=models.DateTimeField(editable=False, help_text='Null if it is as it was created.', null=True),
        ),
        migrations.AddField(
            model_name='token',
            name='disuse_announced_at',
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name='token',
            name='expiry_announced_at',
            field=models.DateTimeField(editable=False, null=True),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('secrets', '0003_organization_rung'),
    ]

    operations = [
        migrations.AddField(
            model_name='secret',
            name='overdue_version',
            field=models.IntegerField(db_default=0, default=0, help_text='The last found to be past the policy.'),
        ),
    ]

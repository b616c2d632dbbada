from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0011_served_secrets'),
    ]

    operations = [
        migrations.AddField(
            model_name='organization',
            name='hides_checklist',
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]

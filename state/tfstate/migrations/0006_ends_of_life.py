from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('tfstate', '0005_dead_lock'),
    ]

    operations = [
        migrations.AddField(
            model_name='state',
            name='first_number',
            field=models.IntegerField(db_default=1, default=1, help_text='Retention has removed those before it.'),
        ),
    ]

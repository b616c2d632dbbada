from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('runs', '0005_claim_key'),
    ]

    operations = [
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('result_digest', ''), _negated=True), fields=['run', 'result_digest'], name='job_results'),
        ),
    ]

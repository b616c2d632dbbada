from django.db import migrations, models
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, Left, Lower, NullIf, Replace


def borrow_from_deployments(apps, schema_editor):
    proved = apps.get_model('deployments', 'Deployment')._base_manager.filter(pipeline__isnull=False)

    def its(value):
        return models.Subquery(proved.filter(run_key=models.OuterRef('pk')).values_list(value)[:1])

    nothing, text = models.Value(''), models.CharField()
    apps.get_model('runs', 'Run')._base_manager.filter(pk__in=proved.values('run_key')).update(
        pipeline=its('pipeline'),
        ci_login=NullIf(its(Left(Lower(KT('pipeline__actor')), 255)), nothing, output_field=text),
        proved_branch=NullIf(its(Replace(Left(KT('pipeline__ref'), 512), models.Value('refs/heads/'), output_field=text)), nothing),
    )


class Migration(migrations.Migration):

    safe_because = "It changes only runs with a verified deployment, which release 0.1.0 never made."

    dependencies = [
        ('deployments', '0001_initial'),
        ('runs', '0008_ends_of_life'),
    ]

    operations = [
        migrations.AddField(
            model_name='run',
            name='pipeline',
            field=models.JSONField(help_text='What CI proved about itself: the fields of a starters.Pipeline.', null=True),
        ),
        migrations.AddField(
            model_name='run',
            name='proved_branch',
            field=models.CharField(help_text='Its ref, as in `branch`.', max_length=512, null=True),
        ),
        migrations.AddField(
            model_name='run',
            name='ci_login',
            field=models.CharField(help_text='Its actor, in small letters.', max_length=255, null=True),
        ),
        migrations.AddField(
            model_name='job',
            name='maker_key',
            field=models.BigIntegerField(help_text='If it is memoized, the job that made its result.', null=True),
        ),
        migrations.AddField(
            model_name='memo',
            name='maker_key',
            field=models.BigIntegerField(help_text='The job that made it, which it may outlive.', null=True),
        ),
        migrations.AddField(
            model_name='memo',
            name='git_commit',
            field=models.CharField(help_text="As that job's client named it.", max_length=255, null=True),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(models.F('organization'), Coalesce('ci_login', 'creator_id'), models.F('created_at'), models.F('id'), name='run_by_person'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(models.F('organization'), Coalesce('proved_branch', 'branch'), models.F('created_at'), models.F('id'), name='run_by_shown_branch'),
        ),
        migrations.RunPython(borrow_from_deployments, migrations.RunPython.noop),
    ]

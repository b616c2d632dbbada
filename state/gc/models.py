from orunbase.accounts.models import Project


class Storage(Project):
    """A project, under the name that gives its storage pages of their own in the console."""

    class Meta:
        proxy = True

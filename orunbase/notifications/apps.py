from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "orunbase.notifications"

    def ready(self) -> None:
        from orunbase.notifications import chat, mails, storms
        from orunbase.outbox import fan_out, formats

        formats.known["slack"] = formats.Format(
            "Slack, Mattermost or the like", lambda each: chat.slack(storms.post(each))
        )
        formats.known["teams"] = formats.Format("Microsoft Teams", lambda each: chat.teams(storms.post(each)))
        fan_out.listeners += [storms.gather_posts, mails.queue]

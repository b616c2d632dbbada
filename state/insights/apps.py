from django.apps import AppConfig


class InsightsConfig(AppConfig):
    name = "state.insights"

    def ready(self) -> None:
        from state.insights import counting
        from state.runs import reporting, retention

        reporting.listeners.append(counting.mark)
        retention.last_readers.append(counting.count_first)

from orunbase.outbox.admin import deliveries, endpoints, subscriptions

__all__ = ["deliveries", "endpoints", "subscriptions"]

"""What each view method takes and gives, by plane. The tests hold every reply that they see to this."""

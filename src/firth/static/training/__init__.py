"""What every static method's run shares."""

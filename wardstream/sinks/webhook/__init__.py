"""What an alert says, and how one is signed and sent."""

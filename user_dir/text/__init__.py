"""From users' files to token ids and back."""

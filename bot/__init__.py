"""Telegram: polling, rendering and delivery. What a message means is decided in governance."""

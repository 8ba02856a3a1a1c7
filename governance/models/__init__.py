"""Model providers, and the daily caps that every call goes through."""

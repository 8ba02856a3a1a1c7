"""The home folder, the settings in its .env, and its fleet.yaml."""

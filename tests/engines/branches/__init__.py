"""Real engines on mounts of branches and of earlier times."""

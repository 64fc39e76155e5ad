"""All that knows an older format of what `tw_envs` reads."""

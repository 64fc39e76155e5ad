"""All that knows an older format of what the agents store."""

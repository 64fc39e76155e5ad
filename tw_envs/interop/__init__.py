"""Our games behind the interfaces of other libraries. Each module imports its library, so none is imported here."""

"""Structure in columns that have no response: clusters, components and dependencies."""

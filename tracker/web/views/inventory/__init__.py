"""The pages about deployments, groups, imports and posture."""

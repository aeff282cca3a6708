"""Commits, pushes, worktrees and merges: what changes a repository when its user asks."""

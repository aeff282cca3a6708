"""Recording what each turn does to its project's files, and taking that back."""

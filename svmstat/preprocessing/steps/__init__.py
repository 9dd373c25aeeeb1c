"""The steps, one family to a file, each with a mixin of the `step_*` methods that add them to a recipe."""

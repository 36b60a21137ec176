"""Tables of numbers and categories, and of counts."""

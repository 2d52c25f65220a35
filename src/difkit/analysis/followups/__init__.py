"""What is worked out once every item has its verdict."""

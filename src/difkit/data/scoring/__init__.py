"""From the cells of the item columns to scores counted from 0."""

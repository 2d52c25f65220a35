"""What each column is: an item, a group, a weight, or nothing to analyse."""

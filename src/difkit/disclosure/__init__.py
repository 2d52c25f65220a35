"""No output gives a statistic of fewer than 5 people, or lets one be had by subtraction."""

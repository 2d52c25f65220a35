"""What difkit makes of a table, as data rather than as a refusal."""

"""Which cases count, and which neighbours make a step."""

# A call whose ceiling is lower takes little longer than one that has nothing to do.
LEAST_US = {"cuda": 40, "cpu": 1000}
STEP = 1.3

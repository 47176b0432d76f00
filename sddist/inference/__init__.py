"""What sddist adds to the paper: the calibrated score, odds ratios, tests, ranks and grades.

`comparisons` reads one location's rows, and `ranking` joins all the locations. `overall` stands
apart. docs/derivations.md has the equations in order.
"""

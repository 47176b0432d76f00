"""What sddist adds to the paper. docs/method.md has the equations in order.

estimator    the adjusted gap and odds ratio: of a stratum, a location and the whole table
differences  how a location's two models differ in every term
estimates    the step across locations: shrinkage, the calibrated score, ranks and grades
explained    the features' parts of the gap that adjusting takes away
"""

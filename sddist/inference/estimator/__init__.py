"""One doubly robust estimate of the gap and the odds ratio, from a stratum up to the whole table.

A stratum is one location in one period. Within it, a model of the outcome gives each row the mean
pi that it would have in the reference, and a model of who is in the group reweights the two sides
to one case mix. The figures are right if either model is, and the errors of the two only multiply.

    shared, own    the two models: as all locations share them, and as a large one fits them
    strata         the passes over the rows, which leave sums by stratum and side
    ratio, gap     the odds ratio and the gap, of any set of strata
    periods        their trends, and their wobble from one period to the next
    scope          those estimators together, and their figures by name
    units          what sampling units do to their variances
    figures        all of that for each location, for each period and for the table
    subgroups      the same within the levels of each feature
    checks         the same under each objection
    unknown        the same were the rows of unknown group on either side

For an amount, read "ratio of means" for "odds ratio". An axis of length 2 is the side: REFERENCE,
then GROUP. docs/method.md has the equations.
"""

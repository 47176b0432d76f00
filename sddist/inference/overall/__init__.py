"""Each group against the reference over the whole table. docs/overall.md has the method.

    steps               the entry: raw, within location and adjusted, for each group
    strata              the sets of rows within which the groups are compared, and their counts
    stratified_rows     the passes over those rows
    working_model       the logistic model that weights the rows, and its sums by stratum
    estimating_equation the equation for that model's parameters
    solver              Newton's method on it

Each estimator then reads the solution's sums: `mantel_haenszel`, `standardisation` and `e_value`,
and through `periods`, `trend` and `lack_of_fit`. Their intervals come from `sandwich` and
`effective_rows`.

An array of (strata, 2, 2) runs over the side, with the reference first, and then the outcome.
"""

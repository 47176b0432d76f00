"""The Supervised Distribution Difference, `sdd`, as published.

Anand and Reddy, "Constrained Logistic Regression for Discriminative Pattern Mining", ECML PKDD
2011. Its data sets D1 and D2 are two cells of one location, and its weights are `coefficients`.

| In the paper | Here |
|---|---|
| Eq. 8, and choosing its C (section 4) | `free` |
| Eq. 12 and Algorithm 1 | `constrained` |
| The base model R, and each data set's two models (Fig. 2) | `fits`, which returns `models` |
| Eq. 11 | `distance` |
| Eq. 2, with a constrained model | `prediction` |
| The bootstrap of section 5.2 | `bootstrap` |

The solvers know nothing of the paper: Eq. 5-10 are `numerics.newton`, and Eq. 13-17
`numerics.boxes`.
"""

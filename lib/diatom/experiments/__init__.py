"""Both papers' experiments, as one chain of steps.

`plan` turns the models of `catalog` into jobs, and a user's own come in through `outside`. `grid`
runs them, here or on a `cluster`, and keeps them in the `cache`. `scoring` and `aspect_scoring`
measure each fit. `claims` judges `diatom_claims` and `valta_claims` on the results, by the tests of
`paired`.
"""

# Writes strata.json: what the survey package says of core.json's tests when the sample is stratified.
# Run from this folder: Rscript strata.R
suppressMessages({library(survey); library(jsonlite)})
options(survey.lonely.psu = "adjust")
core <- fromJSON("core.json")
scores <- function(items) suppressWarnings(sapply(strsplit(items, ""), as.numeric))

# The 24 schools lie in strata of 2 to 6, and are numbered from 1 in each. In `lonely`, the last is on its own.
sizes <- list(nested = c(2, 2, 2, 3, 4, 5, 6), lonely = c(2, 2, 2, 3, 4, 5, 5, 1))
designs <- lapply(sizes, function(m) list(strata = rep(seq_along(m), m)[core$school], cluster = sequence(m)[core$school]))
designs$persons <- list(strata = designs$nested$strata)

estimates <- function(Y, j, columns, keep = TRUE) {
  top <- apply(Y, 2, max, na.rm = TRUE)
  share <- drop((!is.na(Y)) %*% top) / sum(top)
  G <- as.numeric(strsplit(core$reference, "")[[1]])
  d <- data.frame(y = Y[, j], X = rowSums(Y, na.rm = TRUE) / share, blank = 1 - share, G, w = core$weight, columns)
  ids <- if (is.null(columns$cluster)) ~1 else ~cluster
  # A third group is part of the sample, and of no comparison between these two.
  des <- subset(svydesign(ids, strata = ~strata, weights = ~w, nest = TRUE, data = d), keep)
  base <- c("X", if (anyNA(Y)) "blank")
  fit <- function(...) svyglm(reformulate(c(base, ...), "y"), des, family = quasibinomial, control = list(epsilon = 1e-13))
  uniform <- fit("G")
  both <- fit("G", "X:G")
  working <- regTermTest(uniform, ~G, method = "LRT", df = Inf)
  impact <- svyttest(X ~ G, des)
  list(
    row = list(
      beta2 = coef(uniform)[["G"]], beta2_se = SE(uniform)[["G"]], beta3 = coef(both)[["X:G"]], beta3_se = SE(both)[["X:G"]],
      wald_joint_chi2 = drop(regTermTest(both, ~ G + X:G, df = Inf)$chisq), lrt_uniform_chi2 = working$chisq / mean(working$lambda)
    ),
    impact = list(t = impact$statistic[[1]], df = impact$parameter[[1]], p = impact$p.value[[1]]), df = degf(des)
  )
}

third <- core$school %in% c(1, 10, 11, 20)
cases <- list()
for (design in names(designs)) for (test in c("binary", "binary_blanks")) for (apart in c(FALSE, TRUE)) {
  found <- estimates(scores(core$tests[[test]]), 1, designs[[design]], !(apart & third))
  cases[[length(cases) + 1]] <- c(list(design = design, test = test, apart = apart), found)
}
versions <- list(R = R.version.string, survey = format(packageVersion("survey")))
write_json(list(versions = versions, designs = designs, third = third, cases = cases), "strata.json", auto_unbox = TRUE, digits = I(10))

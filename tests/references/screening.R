# Writes screening.json: simulated tests, and what psych, sirt, survey and base R say of them.
# Run from this folder: Rscript screening.R
suppressMessages({library(psych); library(sirt); library(survey); library(jsonlite)})
set.seed(4)

n <- 300
k <- 16
group <- rep(c("ref", "foc"), c(180, 120))
school <- sample(20, n, replace = TRUE)
weight <- sample(5, n, replace = TRUE)
ability <- rnorm(n) + rnorm(20, sd = 0.5)[school] - 0.4 * (group == "foc")
second <- 0.6 * ability + 0.8 * rnorm(n)
logit <- sapply(1:k, function(j) runif(1, 0.8, 2) * ((if (j > 10) second else ability) - runif(1, -1, 1)))
luck <- matrix(runif(n * k), n)
binary <- 1 * (luck < plogis(logit))
ordered <- binary + (luck < plogis(logit - 1.5)) + (luck < plogis(logit + 1.5))
blanks <- replace(binary, runif(n * k) < 0.08, NA)
colnames(binary) <- colnames(ordered) <- colnames(blanks) <- paste0("Q", 1:k)

classical <- function(x) {
  a <- suppressWarnings(psych::alpha(x, warnings = FALSE))
  list(
    alpha = a$total$raw_alpha, alpha_low = a$feldt$lower.ci[[1]], alpha_high = a$feldt$upper.ci[[1]],
    mean = a$item.stats$mean, sd = a$item.stats$sd,
    correlation = a$item.stats$r.drop, alpha_without = a$alpha.drop$raw_alpha
  )
}

total <- rowSums(binary)
ref <- group == "ref"
student <- t.test(total[ref], total[!ref], var.equal = TRUE)
welch <- t.test(total[ref], total[!ref])
impact <- list(
  mean_reference = mean(total[ref]), mean_focal = mean(total[!ref]),
  sd_reference = sd(total[ref]), sd_focal = sd(total[!ref]),
  se = student$stderr, t = student$statistic, df = student$parameter, p = student$p.value,
  welch_t = welch$statistic, welch_df = welch$parameter, welch_p = welch$p.value,
  r2 = summary(lm(total ~ ref))$r.squared, cohen_d = coef(lm(total ~ ref))[2] / sigma(lm(total ~ ref))
)

people <- data.frame(total, ref = 1 * ref, school, weight)
clustered <- svydesign(~school, weights = ~weight, data = people)
designs <- list(
  weights = svydesign(~1, weights = ~weight, data = people),
  cluster = clustered,
  jackknife = as.svrepdesign(clustered, type = "JK1", mse = TRUE)
)
design_based <- lapply(designs, function(design) {
  test <- svyttest(total ~ ref, design)
  list(
    difference = test$estimate, t = test$statistic, df = test$parameter, p = test$p.value,
    sd_reference = sqrt(coef(svyvar(~total, subset(design, ref == 1)))[[1]])
  )
})

# Without smooth = FALSE, sirt subtracts raw items from a standardised total.
invisible(capture.output(found <- conf.detect(
  binary, score = total, itemcluster = 1 + (1:k > 10), use_sum_score = TRUE, smooth = FALSE, bias_corr = TRUE
)))

as_rows <- function(x) apply(replace(x, is.na(x), "."), 1, paste, collapse = "")
packages <- c("base", "psych", "sirt", "survey")
write_json(list(
  versions = sapply(packages, function(p) as.character(packageVersion(p)), simplify = FALSE),
  group = group, school = school, weight = weight,
  scores = list(binary = as_rows(binary), ordered = as_rows(ordered), blanks = as_rows(blanks)),
  classical = list(
    binary = classical(binary), ordered = classical(ordered), blanks = classical(blanks),
    focal = classical(binary[!ref, ]), repeated = classical(binary[rep(1:n, weight), ])
  ),
  impact = impact, design_based = design_based,
  detect = as.list(setNames(found$detect[1:3, "unweighted"], c("value", "assi", "ratio"))),
  covariances = found$ccovtable$ccov.table[c("item1", "item2", "ccov")]
), "screening.json", auto_unbox = TRUE, digits = I(12), dataframe = "columns")

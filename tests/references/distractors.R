# Writes distractors.json: simulated raw answers, and what base R says of their options and deltas.
# Run from this folder: Rscript distractors.R
library(jsonlite)
set.seed(11)

n <- 1000
k <- 12
group <- factor(rep(c("ref", "foc"), c(550, 450)), c("ref", "foc"))
focal <- group == "foc"
weight <- sample(3, n, replace = TRUE)
ability <- rnorm(n) - 0.5 * focal
logit <- sapply(seq(-1.2, 1.2, length.out = k), function(b) 1.2 * (ability - b))
logit[, 5] <- logit[, 5] - 1.2 * focal
right <- matrix(runif(n * k), n) < plogis(logit)
answers <- ifelse(right, "A", sample(c("B", "C", "D", "-"), n * k, TRUE, c(4, 3, 3, 1)))
answers[focal & !right[, 5] & runif(n) < 0.4, 5] <- "C"

# The anchor is all but items 5 and 6. The studied item is always in its own score.
options <- do.call(rbind, lapply(c(1, 5, 6), function(j) {
  score <- rowSums(right[, union(setdiff(1:k, 5:6), j)])
  shared <- score %in% intersect(score[focal], score[!focal])
  standard <- prop.table(table(score[shared & focal]))
  do.call(rbind, lapply(c("A", "B", "C", "D", "-"), function(option) {
    chose <- answers[, j] == option
    shares <- tapply(chose[shared], list(score[shared], group[shared]), mean)
    row <- data.frame(item = paste0("Q", j), option, share_reference = sum(standard * shares[, "ref"]),
                      share_focal = sum(standard * shares[, "foc"]), log_or = NA, log_or_se = NA, p = NA,
                      weighted_log_or = NA)
    if (option == "A") return(row)
    wrong <- !right[, j]
    counts <- table(group[wrong], chose[wrong], score[wrong])
    test <- mantelhaen.test(counts[, , apply(counts, 3, sum) > 1])
    row$log_or <- log(test$estimate[[1]])
    row$log_or_se <- diff(log(test$conf.int)) / 2 / qnorm(0.975)
    row$p <- test$p.value
    weighted <- xtabs(weight[wrong] ~ group[wrong] + chose[wrong] + score[wrong])
    row$weighted_log_or <- log(mantelhaen.test(weighted[, , apply(weighted, 3, sum) > 1])$estimate[[1]])
    row
  }))
}))

# Magis and Facon's (2012) equations for the axis, the distances and the threshold.
deltas <- 4 * qnorm(1 - cbind(colMeans(right[!focal, ]), colMeans(right[focal, ]))) + 13
s <- cov(deltas)
b <- (s[2, 2] - s[1, 1] + sqrt((s[2, 2] - s[1, 1])^2 + 4 * s[1, 2]^2)) / (2 * s[1, 2])
a <- mean(deltas[, 2]) - b * mean(deltas[, 1])
delta <- data.frame(
  delta_reference = deltas[, 1], delta_focal = deltas[, 2],
  delta_distance = (b * deltas[, 1] + a - deltas[, 2]) / sqrt(b^2 + 1),
  delta_threshold = qnorm(0.975) * sqrt((b^2 * s[1, 1] - 2 * b * s[1, 2] + s[2, 2]) / (b^2 + 1))
)

write_json(
  list(version = R.version.string, answers = apply(answers, 1, paste, collapse = "", simplify = TRUE) |> paste(collapse = " "),
       weight = paste(weight, collapse = ""), focal = sum(focal), options = options, delta = delta),
  "distractors.json", digits = 12, auto_unbox = TRUE, na = "null"
)

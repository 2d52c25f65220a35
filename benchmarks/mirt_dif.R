# Prints the seconds that mirt's DIF() takes to test every item of a CSV under the 2PL, then its chi-squares.
# The fit that it starts from is not timed.
suppressMessages(library(mirt))
data <- read.csv(commandArgs(trailingOnly = TRUE)[1])
items <- data[names(data) != "group"]
shared <- c("slopes", "intercepts", "free_means", "free_var")
fit <- multipleGroup(items, 1, factor(data$group), invariance = shared, verbose = FALSE)
time <- system.time(tests <- DIF(fit, c("a1", "d"), scheme = "drop", verbose = FALSE))
cat(time[["elapsed"]], tests$X2)

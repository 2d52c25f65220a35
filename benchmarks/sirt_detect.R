# Prints the seconds that sirt takes for confirmatory DETECT, its quickest kind, on a CSV of 0/1 items.
suppressMessages(library(sirt))
x <- as.matrix(read.csv(commandArgs(trailingOnly = TRUE)[1]))
clusters <- seq_len(ncol(x)) %% 2
time <- system.time(capture.output(
  conf.detect(x, rowSums(x), clusters, use_sum_score = TRUE, smooth = FALSE, bias_corr = TRUE)
))
cat(time[["elapsed"]])

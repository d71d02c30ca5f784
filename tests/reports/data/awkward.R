# Simulates a small, unbalanced data set with gaps, text columns and mixed units, and records what R finds in it.
# Usage: Rscript awkward.R SEED FOLDER. The files beside this script come from seed 1. All data is synthetic.
suppressMessages({library(lavaan); library(lmerTest); library(psych)})
arguments <- commandArgs(TRUE)
set.seed(as.integer(arguments[1]))
people <- 45
d <- expand.grid(time = 0:5, person = seq_len(people))
n <- nrow(d)
each <- function(values) values[d$person]
d$id <- sprintf("p%02d", d$person)
d$site <- each(sample(letters[1:7], people, TRUE))
d$arm <- each(sample(rep(c("waiting", "Coached", "app"), people / 3)))
d$income <- each(round(rnorm(people, 50000, 9000)))
d$rater <- sample(8, n, TRUE)
d$x <- rnorm(n)
d$m <- 0.6 * d$x + each(rnorm(people)) + rnorm(n)
d$y <- 20 + each(rnorm(people, 0, 3)) + d$time * each(rnorm(people, 0.5, 0.8)) + 0.7 * d$m +
  rnorm(8, 0, 1.5)[d$rater] + rnorm(7, 0, 2)[match(d$site, letters)] + rnorm(n, 0, 1.5)
f <- rnorm(n) + each(rnorm(people))
g <- 0.4 * f + rnorm(n)
shared <- rnorm(n, 0, 0.5)
d$a1 <- 0.35 * f + rnorm(n)
d$a2 <- 50 + 12 * (f + rnorm(n) + shared)
d$a3 <- -0.8 * f + rnorm(n)
d$a4 <- 0.7 * f + 0.4 * g + rnorm(n)
d$b1 <- g + rnorm(n) + shared
d$b2 <- 0.1 * (g + rnorm(n, 0, 0.7))
d$b3 <- 0.8 * g + rnorm(n)
for (i in 1:4) d[[paste0("q", i)]] <- pmin(5, pmax(1, round(3 + 0.2 * i * f + rnorm(n) + 0.1 * i)))
d$q2 <- 6 - d$q2
for (column in c("y", "a2", "q3")) d[sample(n, 8), column] <- NA
d <- d[sort(sample(n, 230)), names(d) != "person"]
d[] <- lapply(d, function(column) if (is.double(column)) round(column, 3) else column)
write.csv(d, file.path(arguments[2], "awkward.csv"), row.names = FALSE, na = "", quote = FALSE)
d$arm <- factor(d$arm, c("app", "Coached", "waiting"))  # the order of an English locale

mixed <- lapply(c(
  "y ~ time * arm + (time | id)",
  "y ~ time + I(time^2) + (time || id)",
  "y ~ factor(time) + income + (1 | id) + (1 | rater)",
  "y ~ (x + m + time)^2 - x:m + (1 | site/id)",
  "y ~ 0 + arm + arm:time + (1 | id)",
  "log(y) ~ arm/x + m * time:x + (1 | id)",
  "y ~ scale(x) * arm + (1 | id)",
  "y ~ x + (1 + x | id)"
), function(formula) {
  fit <- suppressWarnings(suppressMessages(lmer(as.formula(formula), d)))
  table <- coef(summary(fit))
  list(formula = formula, singular = isSingular(fit), criterion = REMLcrit(fit), term = I(rownames(table)),
       estimate = I(table[, 1]), se = I(table[, 2]), df = I(table[, 3]))
})

factors <- lapply(list(
  c("f =~ a1 + a2 + a3 + a4; g =~ b1 + b2 + b3", ""),
  c("f =~ a1 + a2 + a3 + a4; g =~ b1 + b2 + b3 + a4; a2 ~~ b1", ""),
  c("f =~ a1 + a2 + a3 + a4 + b1 + b2 + b3", ""),
  c("f =~ a3 + a2; g =~ b1 + b2; h =~ m", ""),
  c("f =~ a2 + a3 + a4", ""),
  c("f =~ a2 + a1 + a3 + a4; g =~ b1 + b2 + b3", "id")
), function(case) {
  items <- lavNames(lavaanify(case[1]))
  rows <- na.omit(d[c(items, "id")])
  fit <- suppressWarnings(if (case[2] == "") cfa(case[1], rows) else {
    centred <- sapply(items, function(item) rows[[item]] - ave(rows[[item]], rows$id))
    size <- nrow(rows) - length(unique(rows$id))
    cfa(case[1], sample.cov = crossprod(centred) / size, sample.nobs = size, sample.cov.rescale = FALSE)
  })
  if (!lavInspect(fit, "converged")) return(list(model = case[1], within = case[2]))
  loadings <- subset(parameterEstimates(fit, standardized = TRUE), op == "=~")
  list(model = case[1], within = case[2], estimate = loadings$est, se = loadings$se, std = loadings$std.all,
       fit = as.list(fitMeasures(fit, c("chisq", "df", "cfi", "tli", "rmsea", "rmsea.ci.lower",
                                        "rmsea.ci.upper", "srmr"))))
})

q <- na.omit(d[paste0("q", 1:4)])
q$q2 <- 6 - q$q2
one <- lavInspect(cfa("f =~ q1 + q2 + q3 + q4", q, std.lv = TRUE), "est")
raw <- psych::alpha(q, warnings = FALSE)$total$raw_alpha
agreement <- ICC(na.omit(d[c("q1", "q3", "q4")]), lmer = FALSE)$results
rows <- na.omit(d[c("x", "m", "y", "time", "id")])
outcome <- coef(lm(y ~ x + m + time + id, rows))
welch <- t.test(d$y[d$arm == "waiting"], d$y[d$arm == "app"])
jsonlite::write_json(list(
  mixed = mixed, factors = factors,
  reliability = list(n = nrow(q), alpha = raw, omega = sum(one$lambda)^2 / (sum(one$lambda)^2 + sum(one$theta))),
  icc = list(value = agreement$ICC, low = agreement$`lower bound`, high = agreement$`upper bound`),
  mediation = c(coef(lm(m ~ x + time + id, rows))["x"], outcome[c("m", "x")]),
  welch = c(welch$statistic, welch$parameter, welch$p.value, welch$conf.int),
  within_p = coef(summary(lm(y ~ m + id, d)))["m", 4],
  wilson = c(prop.test(7, 23, correct = FALSE)$conf.int),
  holm = p.adjust(c(0.03, 0.001, 0.04, 0.6, 0.012), "holm")
), file.path(arguments[2], "awkward.json"), auto_unbox = TRUE, digits = 8, pretty = TRUE)

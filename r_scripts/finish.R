# Where LiblineaR or kernlab stops short, solve its problem to the end in base R, in double precision.
# Only R's baked data and settings are used: nothing here sees svmstat's answer.

most_work <- 2e9 # rows times columns squared, which is the cost of one iteration
most_newton_work <- 5e10 # Newton's method starts near the end, so it takes far fewer
most_kernel_rows <- 3000

out_of_reach <- function() rlang::abort("The problem cannot be finished.", class = "out_of_reach")

# Minimize sum(penalty * w^2) / 2 + sum(cost * pmax(target - z %*% w, 0)), by Mehrotra's interior-point method.
# A row with `softness` s has the loss pmax(...)^2 / (2 * s) instead, so long as its cost is never reached.
minimize_hinges <- function(z, target, cost, penalty, softness = 0) {
  if (nrow(z) * ncol(z)^2 > most_work) out_of_reach()
  w <- numeric(ncol(z))
  dual <- room <- cost / 2
  surplus <- loss <- rep(max(abs(target)), nrow(z))
  for (iteration in 1:200) {
    gap <- sum(dual * surplus + room * loss)
    residual <- target + surplus - loss - softness * dual - drop(z %*% w)
    if (!is.finite(gap)) break
    if (gap <= 1e-17 * sum(dual * abs(target)) && max(abs(residual)) <= 1e-9 * max(abs(target))) {
      return(structure(w, dual = dual))
    }
    spread <- surplus / dual + loss / room + softness
    factored <- qr(rbind(z / sqrt(spread), diag(sqrt(penalty), ncol(z))), LAPACK = TRUE)
    triangle <- qr.R(factored)
    if (any(diag(triangle) == 0)) break
    towards <- function(lower, upper) {
      wanted <- residual + lower / dual - upper / room
      pull <- drop(crossprod(z, dual + wanted / spread)) - penalty * w
      dw <- backsolve(triangle, backsolve(triangle, pull[factored$pivot], transpose = TRUE))[order(factored$pivot)]
      dd <- (wanted - drop(z %*% dw)) / spread
      step <- list(w = dw, dual = dd, surplus = (lower - surplus * dd) / dual, loss = (upper + loss * dd) / room)
      c(step, size = 1 / max(1, -dd / dual, dd / room, -step$surplus / surplus, -step$loss / loss))
    }
    trial <- towards(-dual * surplus, -room * loss)
    aim <- max(1 - trial$size, 0.1)^3 * gap / (2 * nrow(z))
    step <- towards(aim - dual * surplus - trial$dual * trial$surplus, aim - room * loss + trial$dual * trial$loss)
    size <- 0.99 * step$size
    w <- w + size * step$w
    dual <- dual + size * step$dual
    room <- room - size * step$dual
    surplus <- surplus + size * step$surplus
    loss <- loss + size * step$loss
  }
  out_of_reach()
}

# Minimize sum(w^2) / 2 + sum(cost * pmax(target - z %*% w, 0)^2), by Newton's method from `w`.
minimize_squares <- function(z, target, cost, w) {
  before <- NULL
  for (iteration in 1:200) {
    shortfall <- target - drop(z %*% w)
    active <- shortfall > 0
    if ((sum(active) + ncol(z)) * ncol(z)^2 > most_newton_work) out_of_reach()
    root <- sqrt(2 * cost[active])
    # As least squares, since the Hessian of raw columns can be too ill-conditioned to factor.
    factored <- qr(rbind(root * z[active, , drop = FALSE], diag(ncol(z))), LAPACK = TRUE)
    step <- qr.coef(factored, c(root * shortfall[active], -w))
    change <- drop(z %*% step)
    # With the same rows active twice running, the last step has only removed rounding.
    if (identical(active, before) || max(abs(change), abs(step)) <= 1e-12 * max(abs(target))) return(w + step)
    slope <- \(size) sum(step * (w + size * step)) - 2 * sum(cost * change * pmax(shortfall - size * change, 0))
    whole <- identical(shortfall > change, active) || slope(1) <= 0 || slope(0) >= 0
    w <- w + step * if (whole) 1 else uniroot(slope, 0:1, tol = 1e-14)$root
    before <- if (whole) active
  }
  out_of_reach()
}

# A hinge for each row, or two with a tube. Otherwise `y` is 1 or -1.
hinges <- function(x, y, cost, tube) {
  rows <- rep(seq_along(y), if (is.null(tube)) 1 else 2)
  side <- if (is.null(tube)) y else rep(c(1, -1), each = length(y))
  target <- side * y[rows] - if (is.null(tube)) 0 else tube
  list(rows = rows, side = side, z = side * cbind(x, 1)[rows, ], target = target, cost = rep_len(cost, length(rows)))
}

squared_weights <- function(x, y, cost, start, tube = NULL) {
  posed <- hinges(x, y, cost, tube)
  minimize_squares(posed$z, posed$target, posed$cost, start)
}

# The weights, then the intercept, with each row's signed dual weight as an attribute.
hinge_weights <- function(x, y, cost, tube = NULL, free = FALSE) {
  posed <- hinges(x, y, cost, tube)
  w <- minimize_hinges(posed$z, posed$target, posed$cost, c(rep(1, ncol(x)), !free))
  attr(w, "dual") <- drop(rowsum(posed$side * attr(w, "dual"), posed$rows))
  if (free) { # a whole interval of intercepts can be optimal, and kernlab takes its middle
    kinks <- posed$side * posed$target - drop(x %*% head(w, -1))[posed$rows]
    slopes <- with(posed, (cumsum(cost[order(kinks)]) - sum(cost[side > 0])) / sum(cost))
    w[length(w)] <- mean(sort(kinks)[c(which.max(slopes > -1e-12), which.max(slopes > 1e-12))])
  }
  w
}

# The squared hinge with an L1 penalty, in which each abs(w) is two hinges.
sparse_weights <- function(x, y, cost) {
  each <- diag(ncol(x) + 1)
  none <- numeric(2 * nrow(each))
  unreached <- 4 * sqrt(cost * sum(cost))
  minimize_hinges(rbind(y * cbind(x, 1), each, -each), c(y^2, none), c(unreached, none + 1), 0, c(0.5 / cost, none))
}

finish_liblinear <- function(engine, x, y, cost, costs, tube) {
  if (!is.factor(y)) {
    engine$W[] <- if (engine$Type == 11) squared_weights(x, y, cost, engine$W[1, ], tube) else hinge_weights(x, y, cost, tube)
    return(engine)
  }
  if (engine$Type == 4 && nlevels(y) > 2) out_of_reach()
  for (row in seq_len(nrow(engine$W))) {
    own <- y == as.character(engine$ClassNames[row])
    sides <- ifelse(own, 1, -1)
    row_costs <- ifelse(own | nlevels(y) == 2, costs, cost)
    engine$W[row, ] <- switch(as.character(engine$Type),
      "2" = squared_weights(x, sides, row_costs, engine$W[row, ]),
      "3" = hinge_weights(x, sides, row_costs),
      "4" = hinge_weights(x, sides, 2 * row_costs) / 2, # what Crammer-Singer comes to for two classes
      "5" = sparse_weights(x, sides, row_costs)
    )
  }
  engine
}

# Vectors, their coefficients and kernlab's b. The kernel matrix is factored, which makes the problem linear.
kernel_expansion <- function(kernel, x, y, cost, tube = NULL) {
  if (is(kernel, "vanillakernel")) {
    w <- hinge_weights(x, y, cost, tube, free = TRUE)
    return(list(vectors = diag(ncol(x)), coef = head(w, -1), b = -tail(w, 1)))
  }
  if (nrow(x) > most_kernel_rows) out_of_reach()
  root <- suppressWarnings(chol(kernlab::kernelMatrix(kernel, x)@.Data, pivot = TRUE)) # it warns of a low rank
  kept <- seq_len(attr(root, "rank"))
  pivot <- attr(root, "pivot")
  w <- hinge_weights(t(root[kept, order(pivot), drop = FALSE]), y, cost, tube, free = TRUE)
  # The factor is exact only near the training rows, so new rows are scored by the dual weights.
  list(vectors = x, coef = unname(attr(w, "dual")), b = -tail(w, 1))
}

finish_kernlab <- function(engine, x, y, cost, costs, tube) {
  scaling <- kernlab::scaling(engine)
  standard <- \(values, by) scale(values, by[["scaled:center"]], by[["scaled:scale"]])
  if (!is.null(scaling)) x[, scaling$scaled] <- standard(x[, scaling$scaled, drop = FALSE], scaling$x.scale)
  if (!is.factor(y)) {
    if (!is.null(scaling$y.scale)) y <- drop(standard(y, scaling$y.scale))
    found <- kernel_expansion(engine@kernelf, x, y, cost, tube)
    engine@xmatrix <- found$vectors
    engine@coef <- found$coef
    engine@b <- found$b
    return(engine)
  }
  pairs <- combn(levels(y), 2)
  for (pair in seq_len(ncol(pairs))) {
    rows <- y %in% pairs[, pair]
    sides <- ifelse(y[rows] == pairs[2, pair], 1, -1)
    found <- kernel_expansion(engine@kernelf, x[rows, , drop = FALSE], sides, costs[rows])
    engine@xmatrix[[pair]] <- found$vectors
    engine@coef[[pair]] <- found$coef
    engine@b[pair] <- found$b
  }
  engine
}

# The engine's own object, holding the optimum, or NULL. `costs` has the cost of each row, for classes.
finished_engine <- function(engine, mold, cost, costs, tube) {
  finish <- if (isS4(engine)) finish_kernlab else finish_liblinear
  tryCatch(
    finish(engine, engine_matrix(engine, mold$predictors), mold$outcomes[[1]], cost, costs, tube),
    out_of_reach = \(condition) NULL
  )
}

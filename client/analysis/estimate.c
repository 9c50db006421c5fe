// SPDX-License-Identifier: GPL-2.0
#include "analysis/estimate.h"

#include <math.h>

#define Z_975 1.959964

void sum_merge(struct sum *sum, const struct sum *other)
{
	sum->samples += other->samples;
	sum->exact += other->exact;
	sum->scaled += other->scaled;
	sum->variance += other->variance;
	sum->exact_squares += other->exact_squares;
	sum->scaled_squares += other->scaled_squares;
}

void sum_merge_total(struct sum *sum, const struct samptrace_sum *total)
{
	sum_merge(sum, &(struct sum){
			       .samples = total->samples,
			       .exact = (double)total->exact,
			       .scaled = (double)total->scaled,
			       .variance = ldexp((double)total->variance[1], 64) +
					   (double)total->variance[0],
		       });
}

/* Of the gamma distribution with this mean and variance, by Wilson and Hilferty's cube. */
static double gamma_quantile(double mean, double variance, double z)
{
	double spread, root;

	if (mean <= 0)
		return 0;
	spread = variance / (9 * mean * mean);
	root = MAX(1 - spread + z * sqrt(spread), 0);
	return mean * root * root * root;
}

/*
 * Fay and Feuer's interval for a weighted sum of rare events. With many samples
 * it is the normal one; with few, where that one fails, it is wider above.
 */
struct cell sum_estimate(const struct sum *sum, double unseen)
{
	struct cell cell = number_cell(sum_value(sum));

	if (sum->scaled > 0)
		unseen = MAX(unseen, sum->variance / sum->scaled);
	if (unseen > 0) {
		cell.low = sum->exact + gamma_quantile(sum->scaled, sum->variance, -Z_975);
		cell.high = sum->exact + gamma_quantile(sum->scaled + unseen,
							sum->variance + unseen * unseen, Z_975);
	}
	return cell;
}

static double share(double part, double rest)
{
	return part > 0 ? 100 * (part / (part + rest)) : 0;
}

/*
 * The share's limit on one side. The two errors are independent, so on the scale
 * of logarithms they add as squares; both at their limits would make it 99.5%.
 */
static double share_limit(double part, double part_limit, double rest, double rest_limit,
			  double side)
{
	if (part <= 0 || part_limit <= 0 || rest <= 0 || rest_limit <= 0 || part == part_limit)
		return share(part_limit, rest_limit);
	return share(part * exp(side * hypot(log(part_limit / part), log(rest_limit / rest))),
		     rest);
}

struct cell share_estimate(struct cell part, struct cell rest)
{
	return (struct cell){
		.known = part.known && rest.known && part.value + rest.value > 0,
		.value = share(part.value, rest.value),
		.low = share_limit(part.value, part.low, rest.value, rest.high, -1),
		.high = share_limit(part.value, part.high, rest.value, rest.low, 1),
	};
}

// SPDX-License-Identifier: GPL-2.0
#include "analysis/distribution.h"

/* A bucket keeps this many of a value's leading bits. */
#define BUCKET_BITS 6

static uint64_t bucket_width(uint64_t value)
{
	int bits = 64 - __builtin_clzll(value | 1);

	return 1ULL << MAX(bits - BUCKET_BITS, 0);
}

static void add_to_bucket(struct distribution *distribution, struct bucket bucket)
{
	size_t low = 0, high;
	struct bucket *buckets;

	if (!distribution->buckets)
		distribution->buckets = g_array_new(FALSE, FALSE, sizeof(struct bucket));
	buckets = (struct bucket *)distribution->buckets->data;
	for (high = distribution->buckets->len; low < high;) {
		size_t middle = (low + high) / 2;

		if (buckets[middle].start < bucket.start)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < distribution->buckets->len && buckets[low].start == bucket.start) {
		buckets[low].weight += bucket.weight;
		buckets[low].scaled += bucket.scaled;
		buckets[low].variance += bucket.variance;
	} else {
		g_array_insert_val(distribution->buckets, low, bucket);
	}
}

void distribution_add_extremes(struct distribution *distribution, uint64_t min, uint64_t max)
{
	distribution->min = distribution->any ? MIN(distribution->min, min) : min;
	distribution->max = MAX(distribution->max, max);
	distribution->any = true;
}

void distribution_add(struct distribution *distribution, uint64_t value, uint32_t weight)
{
	distribution_add_extremes(distribution, value, value);
	add_to_bucket(distribution,
		      (struct bucket){ value & -bucket_width(value), weight,
				       weight > 1 ? weight : 0, weight * (weight - 1.0) });
}

void distribution_merge(struct distribution *distribution, const struct distribution *other)
{
	if (other->any)
		distribution_add_extremes(distribution, other->min, other->max);
	for (size_t i = 0; other->buckets && i < other->buckets->len; i++)
		add_to_bucket(distribution, g_array_index(other->buckets, struct bucket, i));
}

void distribution_clear(struct distribution *distribution)
{
	g_clear_pointer(&distribution->buckets, g_array_unref);
}

struct cell distribution_min(const struct distribution *distribution)
{
	return distribution->any ? number_cell((double)distribution->min) : NO_CELL;
}

struct cell distribution_max(const struct distribution *distribution)
{
	return distribution->any ? number_cell((double)distribution->max) : NO_CELL;
}

struct cell distribution_percentile(const struct distribution *distribution, double percent)
{
	const struct bucket *bucket, *last;
	double rank = 0;
	uint64_t middle;

	if (!distribution->buckets)
		return NO_CELL;
	bucket = (const struct bucket *)distribution->buckets->data;
	last = bucket + distribution->buckets->len - 1;
	for (const struct bucket *each = bucket; each <= last; each++)
		rank += each->weight;
	for (rank = rank * percent / 100; bucket < last && rank > bucket->weight; bucket++)
		rank -= bucket->weight;
	middle = bucket->start + bucket_width(bucket->start) / 2;
	return number_cell((double)CLAMP(middle, distribution->min, distribution->max));
}

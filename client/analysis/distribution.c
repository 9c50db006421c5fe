// SPDX-License-Identifier: GPL-2.0
#include "analysis/distribution.h"

#include <string.h>

/* A bucket keeps this many of a value's leading bits. */
#define BUCKET_BITS 6

static uint64_t bucket_width(uint64_t value)
{
	int bits = 64 - __builtin_clzll(value | 1);

	return 1ULL << MAX(bits - BUCKET_BITS, 0);
}

static void insert_bucket(struct distribution *distribution, size_t place, struct bucket bucket)
{
	struct buckets *buckets = distribution->buckets;
	uint32_t len = buckets ? buckets->len : 0;

	if (!buckets || len == buckets->room) {
		uint32_t room = MAX(2 * len, 1);

		buckets = g_realloc(buckets, sizeof(*buckets) + room * sizeof(bucket));
		buckets->room = room;
	}
	memmove(&buckets->at[place + 1], &buckets->at[place], (len - place) * sizeof(bucket));
	buckets->at[place] = bucket;
	buckets->len = len + 1;
	distribution->buckets = buckets;
}

static void add_to_bucket(struct distribution *distribution, struct bucket bucket)
{
	struct buckets *buckets = distribution->buckets;
	size_t len = buckets ? buckets->len : 0, low = 0;

	for (size_t high = len; low < high;) {
		size_t middle = (low + high) / 2;

		if (buckets->at[middle].start < bucket.start)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < len && buckets->at[low].start == bucket.start) {
		buckets->at[low].weight += bucket.weight;
		buckets->at[low].scaled += bucket.scaled;
		buckets->at[low].variance += bucket.variance;
	} else {
		insert_bucket(distribution, low, bucket);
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
	if (distribution->only_extremes)
		return;
	add_to_bucket(distribution,
		      (struct bucket){ value & -bucket_width(value), weight,
				       weight > 1 ? weight : 0, weight * (weight - 1.0) });
}

void distribution_merge(struct distribution *distribution, const struct distribution *other)
{
	if (other->any)
		distribution_add_extremes(distribution, other->min, other->max);
	for (size_t i = 0; other->buckets && i < other->buckets->len; i++)
		add_to_bucket(distribution, other->buckets->at[i]);
}

void distribution_clear(struct distribution *distribution)
{
	g_clear_pointer(&distribution->buckets, g_free);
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
	bucket = distribution->buckets->at;
	last = bucket + distribution->buckets->len - 1;
	for (const struct bucket *each = bucket; each <= last; each++)
		rank += each->weight;
	for (rank = rank * percent / 100; bucket < last && rank > bucket->weight; bucket++)
		rank -= bucket->weight;
	middle = bucket->start + bucket_width(bucket->start) / 2;
	return number_cell((double)CLAMP(middle, distribution->min, distribution->max));
}
